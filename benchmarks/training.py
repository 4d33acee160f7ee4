"""A cold run: accuracy, time and memory by stage, and time over the bare backbone."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.backbone import against_bare
from benchmarks.bench import Bench
from benchmarks.projects import compared
from benchmarks.tables import Table, accuracy
from rcnn.pipeline import tables
from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.deciding import blend, head_classifier
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.files import read_json
from rcnn.stages import paths


def run(bench: Bench) -> Iterator[Table]:
    cold = bench.cold()
    yield from compared("Cold run", {bench.data.name: cold}, chart=True)
    if cold.resolution:
        records = bench.dataset.images
        rows = against_bare(cold.seconds, len(records), cold.settings, records, cold.resolution)
        yield Table("Cold run over the bare backbone", rows)
        yield by_scorer(cold.project)


def by_scorer(project: Path) -> Table:
    """The pipeline's metrics, and those of the head alone and the SVMs alone, all rescored."""
    model, truth = Model.load(project / paths.MODEL), Split.load(project / paths.TEST_LABELS)
    features = tables.Table(project / paths.TEST_FEATURES)
    records = [r for r in load_records(project / paths.IMAGES) if r.name in truth.objects]
    whole, head = model.decider(), head_classifier(model.arrays)
    svms = blend(unpack((project / paths.SVMS).read_bytes())["weights"], head, 0)
    rows = {"pipeline": read_json(project / paths.METRICS)}
    for name, decide in {
        "head alone": replace(whole, classifier=head, regressors=np.zeros_like(whole.regressors)),
        "SVM and ridge alone": replace(whole, classifier=svms),
    }.items():
        found = {r.name: decide(features[r.sha256], r.width, r.height) for r in records}
        rows[name] = evaluate(truth, found)
    return Table("Accuracy by scorer", [{"Scorer": n, **accuracy(m)} for n, m in rows.items()])
