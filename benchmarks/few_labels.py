"""Accuracy from few labels, and what `rcnn suggest` gains, on parts of the cold run's images.

One training takes 10 seeded images of each class. Two start from 100 seeded images, and add 100
of the others, once as suggested and once at random. Each sets images aside to calibrate on, as
`rcnn train` does, and keeps the project's settings and resolution.
"""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.bench import Bench
from benchmarks.tables import Cell, Table, accuracy
from rcnn.pipeline import tables
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.data.setting_aside import set_aside
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.learning.suggesting import glimpse, suggest
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.project.params import read_settings
from rcnn.project.trials import scores, trial
from rcnn.stages import paths

SHOTS = 10
BATCH = 100


class Pool:
    """All the labelled images of a project, apart from its test split."""

    def __init__(self, project: Path) -> None:
        self.project, self.settings = project, read_settings(project)
        train, aside = (
            Split.load(project / f) for f in (paths.TRAIN_LABELS, paths.CALIBRATION_LABELS)
        )
        self.split = Split(train.classes, dict(sorted((train.objects | aside.objects).items())))
        self.records = {record.name: record for record in load_records(project / paths.IMAGES)}

    def trial(
        self, names: Collection[str], others: Collection[str] = ()
    ) -> AbstractContextManager[Path]:
        options = self.settings.dataset
        parts = set_aside(
            self.split.part(names), self.records.values(), options.calibration_share, options.seed
        )
        return trial(self.project, *parts, others)

    def score(self, names: Collection[str]) -> dict[str, Cell]:
        with self.trial(names) as folder:
            metrics = scores(folder)
        boxes = sum(len(self.split.objects[name]) for name in names)
        return {"Images": len(names), "Boxes": boxes, **accuracy(metrics)}

    def shots(self, order: list[str]) -> list[str]:
        counted = {name: (o := self.split.objects[name]).labels[~o.difficult] for name in order}
        showing = (
            [name for name in order if label in counted[name]]
            for label in range(len(self.split.classes))
        )
        return sorted({name for names in showing for name in names[:SHOTS]})

    def suggested(self, start: list[str], others: list[str], count: int) -> list[str]:
        data, glimpses = self.project / self.settings.data.path, []
        with self.trial(start, others) as folder:
            model, features = (
                Model.load(folder / paths.MODEL),
                tables.Table(folder / paths.TEST_FEATURES),
            )
            for record in (self.records[name] for name in others):
                described = features[record.sha256]
                found = model.decider()(described, record.width, record.height)
                glimpses.append(glimpse(read_record(data, record), described, found))
        ranked = suggest(glimpses, model.description.examples)
        return [others[suggestion.place] for suggestion in islice(ranked, count)]


def run(bench: Bench) -> Iterator[Table]:
    keep_freed_memory()
    cold = bench.cold()
    with bench.scratch() as folder:
        pool = Pool(cold.copy(folder / "project"))
        batch = min(BATCH, len(pool.split.objects) // 3)
        orders = [
            np.random.default_rng(seed).permutation(list(pool.split.objects)).tolist()
            for seed in range(bench.repeats or 3)
        ]
        choices = {
            f"{SHOTS} images of each class": pool.shots,
            f"{batch}, and {batch} more at random": lambda order: order[: 2 * batch],
            f"{batch}, and {batch} suggested": lambda order: (
                order[:batch] + pool.suggested(order[:batch], sorted(order[batch:]), batch)
            ),
        }
        for title, choose in choices.items():
            draws = [pool.score(choose(order)) for order in orders]
            mean = {column: fmean(draw[column] for draw in draws) for column in draws[0]}
            rows = [{"Draw": number, **draw} for number, draw in enumerate(draws, 1)]
            yield Table(f"Few labels: {title}", [*rows, {"Draw": "Mean", **mean}])
