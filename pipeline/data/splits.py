"""Choosing the images to train on and to test on."""

import hashlib
from collections import Counter
from dataclasses import dataclass

from rcnn.pipeline.data.checks import Checked
from rcnn.pipeline.data.layout import UNLISTED, UNNAMED
from rcnn.pipeline.data.lookup import role
from rcnn.pipeline.data.problems import Report, plural
from rcnn.pipeline.data.raw import DIFFICULT
from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.errors import InputError

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Choice:
    """Names of the data set's splits. With no `test`, a share of `train` is held out."""

    train: list[str]
    test: list[str]


def choose(reading: Reading, train: str = "auto", test: str = "auto") -> Choice:
    """Test on `test`, else on `val`; train on the other of `train`, `val` and `trainval`."""
    trains = [] if train == "auto" else named(reading, "data.train", train)
    tests = [] if test == "auto" else named(reading, "data.test", test)
    if both := set(trains) & set(tests):
        raise InputError(f"data.train and data.test both name {min(both)}; they must differ.")

    def having(*roles: str) -> list[str]:
        return [n for n in reading.splits if role(n) in roles and n not in trains + tests]

    if not tests and (trains or having("train", "trainval") or UNNAMED in reading.splits):
        for wanted in ("test",) if "trainval" in map(role, trains) else ("test", "val"):
            if wanted == "test" or trains or having("train") or not having("trainval"):
                tests = tests or [name for name in having(wanted) if _is_labelled(reading, name)]
    if not trains:
        whole = [] if {"train", "val"} & set(map(role, tests)) else having("trainval")
        trains = whole or having("train", "val")
        if not tests or not having("train", "trainval"):
            trains += [UNNAMED] if UNNAMED in reading.splits and UNNAMED not in tests else []
    if not trains:
        trains = [name for name in reading.splits if name not in (*tests, UNLISTED)]
        if test == "auto" and len(trains) > 1 and not all(map(role, trains)):
            raise InputError(f"Set data.train and data.test: the splits are {', '.join(trains)}.")
    return Choice(trains, tests)


def named(reading: Reading, key: str, names: str) -> list[str]:
    """The splits that a setting such as "train+val" names, in any letter case or synonym."""
    found = []
    for name in [names] if names in reading.splits else map(str.strip, names.split("+")):
        fits = (
            [split for split in reading.splits if split == name]
            or [split for split in reading.splits if split.lower() == name.lower()]
            or [
                split
                for split in reading.splits
                if name.isalpha() and role(split) == role(name) != ""
            ]
        )
        if not fits:
            own = [split for split in reading.splits if split != UNNAMED]
            has = f"the splits {', '.join(reading.splits)}" if own else "no splits of its own"
            raise InputError(
                f"{key}: there is no split {name!r}; {reading.folder.base} has {has}. "
                + ("Name one, or several joined with +." if own else "Leave it at auto.")
            )
        found += fits
    return list(dict.fromkeys(found))


def divide(
    reading: Reading, choice: Choice, test_share: float = TEST_SHARE, seed: int = 0
) -> tuple[list[Checked], list[Checked]]:
    """The training images, and the test images that are not copies of them."""
    train = reading.images(choice.train)
    if not choice.test:
        return _hold_out(train, test_share, seed, reading.report)
    return train, without_copies(reading.images(choice.test), train, reading.report)


def without_copies(test: list[Checked], train: list[Checked], report: Report) -> list[Checked]:
    trained = {_content(image): image.file for image in train}
    kept = []
    for image in test:
        if (copy := trained.get(_content(image))) is None:
            kept.append(image)
        else:
            twin = "is" if copy == image.file else f"is the same as {report.short(copy)}, which is"
            message = f"{twin} in the training split, so it is not scored."
            report.add("warning", "image in both splits", message, image.file)
    return kept


def _is_labelled(reading: Reading, name: str) -> bool:
    """False for a benchmark's test split, whose labels are withheld."""
    sheets = reading.sheets(name)
    if any(s.labels or s.broken or (s.source and not s.convention.shared) for s in sheets):
        return True
    message = f"the split {name} has no labelled objects, so it is not used for testing."
    reading.report.add("warning", "split without labels", message)
    return False


def _content(image: Checked) -> str:
    return image.pixels.sha256 or image.file


def _hold_out(
    images: list[Checked], share: float, seed: int, report: Report
) -> tuple[list[Checked], list[Checked]]:
    """Each image's side depends on its content and the seed alone, but for the two rules below."""
    draws: dict[str, float] = {}
    classes: dict[str, set[str]] = {}
    for image in images:
        content = _content(image)
        digest = hashlib.sha256(f"{seed}:{content}".encode(errors="replace")).digest()
        draws[content] = int.from_bytes(digest[:8]) / 2**64
        learned = zip(image.labels, (image.flags & DIFFICULT).tolist(), strict=True)
        names = {label.casefold() for label, difficult in learned if not difficult}
        classes[content] = classes.get(content, set()) | names
    held = {content for content, draw in draws.items() if draw < share}
    trained = Counter(name for content in draws.keys() - held for name in classes[content])

    # Every class reaches training.
    moved = 0
    for content in sorted(held, key=draws.__getitem__, reverse=True):
        if not all(trained[name] for name in classes[content]):
            held.remove(content)
            trained.update(classes[content])
            moved += 1
    if moved:
        message = f"{plural(moved, 'image')} went to training, which lacked a class otherwise."
        report.add("note", "rare classes", message)

    # A handful of images still gets one to test on, if one can be spared.
    if not held:
        spare = [c for c in draws if classes[c] and all(trained[name] > 1 for name in classes[c])]
        held = set(sorted(spare, key=draws.__getitem__)[:1])
    return (
        [image for image in images if _content(image) not in held],
        [image for image in images if _content(image) in held],
    )
