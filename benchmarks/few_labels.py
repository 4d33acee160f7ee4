"""Accuracy from few labels, and what `rcnn suggest` gains, on parts of a trained project's images.

    python -m benchmarks.few_labels PROJECT [--draws 3] [--only shots|suggest]

`shots` trains on 10 seeded images of each class. `suggest` starts from 100 seeded images, and adds
100 of the others, once as suggested and once at random. Each training sets images aside to
calibrate on, as `rcnn train` does, and keeps the project's settings and resolution.
"""

import argparse
from collections.abc import Collection
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.data.setting_aside import set_aside
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.learning.suggesting import glimpse, suggest
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.pipeline.tables import Table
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

    def score(self, title: str, names: Collection[str]) -> list[float]:
        with self.trial(names) as folder:
            metrics = scores(folder)
        figures = [100 * metrics[key] for key in ("mAP50_voc07", "mAP50")]
        boxes = sum(len(self.split.objects[name]) for name in names)
        print(f"{title}: {len(names)} images, {boxes} boxes", np.round(figures, 1), flush=True)
        return figures

    def shots(self, order: list[str]) -> list[str]:
        counted = {name: (o := self.split.objects[name]).labels[~o.difficult] for name in order}
        showing = (
            [name for name in order if label in counted[name]]
            for label in range(len(self.split.classes))
        )
        return sorted({name for names in showing for name in names[:SHOTS]})

    def suggested(self, start: list[str], others: list[str]) -> list[str]:
        data, glimpses = self.project / self.settings.data.path, []
        with self.trial(start, others) as folder:
            model, features = Model.load(folder / paths.MODEL), Table(folder / paths.TEST_FEATURES)
            for record in (self.records[name] for name in others):
                described = features[record.sha256]
                found = model.decider()(described, record.width, record.height)
                glimpses.append(glimpse(read_record(data, record), described, found))
        ranked = suggest(glimpses, model.description.examples)
        return [others[suggestion.place] for suggestion in islice(ranked, BATCH)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--only", choices=["shots", "suggest"])
    options = parser.parse_args()
    keep_freed_memory()
    pool, results = Pool(options.project), {}
    for seed in range(options.draws):
        order, chosen = (
            np.random.default_rng(seed).permutation(list(pool.split.objects)).tolist(),
            {},
        )
        if options.only != "suggest":
            chosen["10 a class"] = pool.shots(order)
        if options.only != "shots":
            chosen["at random"] = order[: 2 * BATCH]
            chosen["suggested"] = order[:BATCH] + pool.suggested(
                order[:BATCH], sorted(order[BATCH:])
            )
        for title, names in chosen.items():
            results.setdefault(title, []).append(pool.score(title, names))
    for title, figures in results.items():
        print("Mean, {}: 11-point {:.1f}, mAP50 {:.1f}".format(title, *np.mean(figures, axis=0)))


if __name__ == "__main__":
    main()
