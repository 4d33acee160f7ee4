"""A data set of any format as plain examples, and new data sets written from such."""

import csv
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rcnn.pipeline.data.classes import to_split
from rcnn.pipeline.data.dataset import all_images
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.fingerprint import digest
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.settings import Settings

COLUMNS = ["filename", "class", "xmin", "ymin", "xmax", "ymax", "difficult"]
TEST_EVERY = 5


class Label(NamedTuple):
    name: str
    box: tuple[float, ...]
    difficult: bool


@dataclass(frozen=True)
class Example:
    name: str  # the POSIX path from its data set's root
    file: Path
    labels: list[Label]


Splits = Mapping[str, Sequence[Example]]


def examples_of(split: Split, root: Path) -> list[Example]:
    return [_example(split, name, root / name) for name in split.objects]


def _example(split: Split, name: str, file: Path) -> Example:
    found = split.objects[name]
    rows = zip(found.labels, found.boxes.tolist(), found.difficult.tolist(), strict=True)
    return Example(name, file, [Label(split.classes[i], tuple(box), hard) for i, box, hard in rows])


def all_examples(data: Path, settings: Settings) -> list[Example]:
    """Those of every split, in an order that their content seeds. Copies count once."""
    reading = Reading(data, settings.data.format, settings.dataset.on_error)
    images = all_images(reading)
    split = to_split(images, (), reading.report)
    names = {digest("subset", image.pixels.sha256): name for name, image in images.items()}
    return [_example(split, name, Path(images[name].file)) for _, name in sorted(names.items())]


def subset(examples: Sequence[Example], count: int) -> Splits:
    """The first `count`, a fifth of them to test on. A larger subset's splits hold a smaller's."""
    test = examples[TEST_EVERY - 1 : count : TEST_EVERY]
    train = [example for i, example in enumerate(examples[:count], 1) if i % TEST_EVERY]
    return {"train": train, "test": test}


def placed(name: str, folder: Path, labels: list[Label]) -> Example:
    """An example whose file can now be written. It lies in `folder`, whatever the name."""
    name = name.replace("../", "above/")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return Example(name, folder / name, labels)


def copied(example: Example, folder: Path) -> Example:
    copy = placed(example.name, folder, example.labels)
    if not copy.file.exists():
        shutil.copyfile(example.file, copy.file)
    return copy


def write_dataset(
    folder: Path, splits: Splits, write: Callable[[Example, Path], Example] = copied
) -> None:
    """Put each image into `folder` with `write`, and each split's labels into a CSV file."""
    for title, examples in splits.items():
        write_labels(folder / f"{title}.csv", thread_map(lambda e: write(e, folder), examples))


def write_labels(file: Path, examples: Iterable[Example]) -> None:
    rows: list[Sequence[object]] = [COLUMNS]
    for example in examples:
        boxes = [[example.name, name, *box, int(hard)] for name, box, hard in example.labels]
        rows += boxes or [[example.name, *[""] * (len(COLUMNS) - 1)]]
    with file.open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows(rows)
