"""What two runs' data have in common. Images are told by their content, whatever their names."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections


@dataclass(frozen=True)
class Evidence:
    """What one run saw and found."""

    hashes: Mapping[str, str]  # of each image's content, by its name
    splits: Mapping[str, Split]  # "test" among them
    detections: Mapping[str, Detections]  # of the test images, and perhaps of others


@dataclass(frozen=True)
class SplitChange:
    """Counts of images, from run a to run b."""

    a: int
    b: int
    added: int
    removed: int
    relabelled: int


def split_change(a: Evidence, b: Evidence, split: str) -> SplitChange:
    """A new order of the classes, or of an image's objects, is no change."""
    first, second, pairs = a.splits[split], b.splits[split], _same_images(a, b, split)
    relabelled = sum(_labels(first, old) != _labels(second, new) for new, old in pairs.items())
    before, after = len(first.objects), len(second.objects)
    return SplitChange(before, after, after - len(pairs), before - len(pairs), relabelled)


def common_test(a: Evidence, b: Evidence) -> tuple[Split, dict[str, Detections]]:
    """The test images and classes that both have, with b's names and labels; and a's detections."""
    pairs, truth, known = _same_images(a, b, "test"), b.splits["test"], a.splits["test"].classes
    kept = np.isin(truth.classes, known)
    renumbered, objects = kept.cumsum() - 1, {}
    for name in pairs:
        shared = truth.objects[name][kept[truth.objects[name].labels]]
        objects[name] = replace(shared, labels=renumbered[shared.labels])
    classes = [name for name, is_kept in zip(truth.classes, kept, strict=True) if is_kept]
    return Split(classes, objects), {new: a.detections[old] for new, old in pairs.items()}


def _same_images(a: Evidence, b: Evidence, split: str) -> dict[str, str]:
    """For each image that both have, in b's order: its name in a, by its name in b."""
    first, second = _by_content(a, split), _by_content(b, split)
    return {name: first[key] for key, name in second.items() if key in first}


def _by_content(run: Evidence, split: str) -> dict[tuple[str, int], str]:
    """Image names by hash and, since a split may hold an image twice, by which copy it is."""
    copies: Counter[str] = Counter()
    names = {}
    for name in run.splits[split].objects:
        content = run.hashes[name]
        copies[content] += 1
        names[content, copies[content]] = name
    return names


def _labels(split: Split, image: str) -> list[tuple[object, ...]]:
    each = split.objects[image]
    names = [split.classes[label] for label in each.labels]
    columns = (column.tolist() for column in (each.boxes, each.difficult, each.crowd))
    return sorted(zip(names, *columns, strict=True))
