"""From a folder or file to checked images, labels and splits."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.checks import Checked
from rcnn.pipeline.data.classes import to_split
from rcnn.pipeline.data.images import Header
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.layout import UNLISTED, UNNAMED
from rcnn.pipeline.data.problems import Problem, Report, describe, plural, some
from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.data.splits import TEST_SHARE, Choice, choose, divide
from rcnn.pipeline.errors import InputError


@dataclass(frozen=True)
class Dataset:
    """The two splits in use. The test split's classes are the training split's, then its own."""

    root: Path  # what the images' names start from: DATA's folder, or the one above it and .train
    images: list[ImageRecord]  # of both splits, sorted by name
    train: Split
    test: Split
    sources: list[Path]  # folders and files that hold everything that was read
    format: str
    choice: Choice
    problems: list[Problem]
    headers: dict[str, Header]  # of `images`, by hash

    def summary(self) -> str:
        """The format, the splits, their counts, and examples of each repair and warning."""
        lines = [f"Format: {self.format}", *self.describe_splits(), *describe(self.problems, 3)]
        return "\n".join(lines)

    def describe_splits(self) -> list[str]:
        train, test = "+".join(self.choice.train), "+".join(self.choice.test)
        if not test:
            whole = "all images" if train == UNNAMED else train
            train, test = f"the rest of {whole}", f"a seeded share of {whole}"
        return [
            f"{title} {name}: {plural(len(split.objects), 'image')}, "
            f"{plural(sum(map(len, split.objects.values())), 'box')}, "
            f"{plural(sum(box_counts(split) > 0), 'class')}"
            for title, name, split in (
                ("Train on", train, self.train),
                ("Test on", test, self.test),
            )
        ]


def load_dataset(
    path: Path,
    *,
    train: str = "auto",
    test: str = "auto",
    format: str = "auto",
    on_error: str = "stop",
    test_share: float = TEST_SHARE,
    seed: int = 0,
    sound: Mapping[str, Header] | None = None,
) -> Dataset:
    """Read and check the two splits, or raise one InputError that lists all that is wrong.

    Args:
        train, test: the data set's split names, joined with "+", or "auto".
        on_error: "stop", or "skip" to leave out images that are unreadable or wrongly labelled.
        test_share, seed: for holding out images, where the data set has no test split.
        sound: an earlier result's `headers`; those images are not decoded again.
    """
    reading = Reading(path, format, on_error)
    reading.sound.update(sound or {})
    dataset = assemble(reading, train, test, test_share, seed)
    reading.report.stop_on_errors()
    return dataset


def assemble(reading: Reading, train: str, test: str, test_share: float, seed: int) -> Dataset:
    """`load_dataset`, but errors in the data are left in the reading's report."""
    if not 0 < test_share < 1:
        raise InputError(f"dataset.test_share must lie between 0 and 1; found {test_share}.")
    report = reading.report
    choice = choose(reading, train, test)
    train_images, test_images = divide(reading, choice, test_share, seed)
    root = common_root(reading, train_images)  # so that test images rename no training image
    trained, tested = name_images(train_images, root), name_images(test_images, root)
    train_split = to_split(trained, (), report)
    test_split = to_split(tested, train_split.classes, report)
    reading.report_unlabelled()
    for name in sorted({UNNAMED, UNLISTED} & set(reading.splits) - {*choice.train, *choice.test}):
        message = f"some labels belong to no split; to use them, add +{name} to data.train."
        report.add("warning", "labels not used", message)
    if not report.errors():
        _check_splits(train_split, test_split, test != "auto", report)
    records = sorted(to_records(reading, trained | tested), key=lambda record: record.name)
    return Dataset(
        root,
        records,
        train_split,
        test_split,
        reading.sources(),
        reading.format,
        choice,
        report.problems,
        {r.sha256: reading.sound[r.sha256] for r in records if r.sha256},
    )


def common_root(reading: Reading, images: Iterable[Checked]) -> Path:
    """The folder that holds DATA and the images."""
    folders = {os.path.dirname(image.file) for image in images}
    return Path(os.path.commonpath([reading.folder.base, *folders]))


def name_images(images: Iterable[Checked], root: Path) -> dict[str, Checked]:
    """The images by their POSIX paths from `root`."""
    start = os.path.join(root, "")
    return {_relative(image.file, start): image for image in images}


def all_images(reading: Reading) -> dict[str, Checked]:
    """The usable images of every split, by name."""
    images = reading.images(reading.splits)
    return name_images(images, common_root(reading, images))


def _relative(file: str, start: str) -> str:
    """`start` ends with a separator. Cutting it off is much faster than `relpath`."""
    path = file[len(start) :] if file.startswith(start) else os.path.relpath(file, start)
    return path.replace(os.sep, "/")


def to_records(reading: Reading, images: dict[str, Checked]) -> list[ImageRecord]:
    records, start = [], os.path.join(reading.folder.base, "")
    for name, image in images.items():
        file = _relative(image.file, start)
        size = int(image.pixels.width), int(image.pixels.height)
        records.append(ImageRecord(name, image.pixels.sha256, *size, "" if file == name else file))
    return records


def box_counts(split: Split, difficult: bool = True) -> np.ndarray:
    """The number of boxes of each class."""
    labels = [o.labels if difficult else o.labels[~o.difficult] for o in split.objects.values()]
    return np.bincount(np.concatenate([np.zeros(0, int), *labels]), minlength=len(split.classes))


def _check_splits(train: Split, test: Split, test_was_named: bool, report: Report) -> None:
    learned, scored = box_counts(train, difficult=False), box_counts(test, difficult=False)
    if not learned.any():
        found = "no boxes to learn from" if train.objects else "no usable images"
        reasons = sorted({p.kind for p in report.problems if p.level != "note"})
        why = f" ({', '.join(reasons)}; see `rcnn check`)" if reasons else ""
        report.add("error", "nothing to train on", f"the training split has {found}{why}.")
    elif test_was_named and not test.objects:
        message = "data.test has no usable image that is not also in data.train."
        report.add("error", "nothing to score", message)
    elif not scored.any():
        report.add("warning", "nothing to score", "the test split has no boxes, so no AP.")
    else:
        learned = np.pad(learned, (0, len(scored) - len(learned)))
        for counts, kind, result in (
            (learned, "classes not in training", "cannot be learned"),
            (scored, "classes not in the test", "will have no AP"),
        ):
            if missing := [test.classes[index] for index in np.flatnonzero(counts == 0)]:
                report.add("warning", kind, f"{some(missing, 10)} {result}.")
