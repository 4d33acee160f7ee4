"""How many of the report's first suspects are labels that were made wrong on purpose.

In a copy of the data, a twentieth of the training split's labels get another class at random.
"""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, Skipped
from benchmarks.editing import editable
from benchmarks.examples import Example, write_dataset
from benchmarks.running import Run
from benchmarks.tables import Table
from rcnn.stages import paths

SHARE = 0.05
FIRST = 50

Place = tuple[str, int, int]  # an image's stem, and the right and bottom edges of a box in it


def plant(
    examples: Sequence[Example], classes: list[str], seed: int
) -> tuple[list[Example], set[Place]]:
    """The examples with SHARE of their labels, difficult or not, made wrong, and their places."""
    copies = [replace(example, labels=list(example.labels)) for example in examples]
    slots = [(example, i) for example in copies for i in range(len(example.labels))]
    rng, planted = np.random.default_rng(seed), set()
    for index in rng.choice(len(slots), round(SHARE * len(slots)), replace=False):
        example, i = slots[index]
        label = example.labels[i]
        others = [name for name in classes if name != label.name]
        example.labels[i] = label._replace(name=str(rng.choice(others)))
        planted.add(_place(example.name, *label.box[2:]))
    return copies, planted


def hits(suspects: Path, planted: set[Place]) -> list[bool]:
    """For each row of the list, whatever its kind, whether it names a planted label."""
    with suspects.open(encoding="utf-8-sig", newline="") as file:
        return [
            row["kind"] == "wrong" and _place(row["image"], row["x2"], row["y2"]) in planted
            for row in csv.DictReader(file)
        ]


def _place(image: str, right: str | float, bottom: str | float) -> Place:
    return Path(image).stem, round(float(right)), round(float(bottom))


def run(bench: Bench) -> Iterator[Table]:
    if len(classes := bench.dataset.train.classes) < 2:
        raise Skipped("DATA has only one class.")
    train, planted = plant(bench.splits["train"], classes, bench.seed)
    with editable(bench) as (project, data):
        write_dataset(data, {"train": train})
        Run(project).wait()
        found = hits(project / paths.SUSPECTS, planted)
    rows = [
        {"First suspects": count, "% planted": 100 * sum(found[:count]) / count}
        for count in (FIRST, 2 * FIRST)
    ]
    note = f"Planted {len(planted)} wrong labels; {sum(found)} are among {len(found)} suspects."
    yield Table("Suspect labels", rows, note)
