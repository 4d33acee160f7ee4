"""The default thresholds against the best that the test split allows, and the scores' honesty."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from benchmarks.bench import Bench
from benchmarks.tables import Table
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detection.saving import load_detections
from rcnn.pipeline.evaluation.voc import judge
from rcnn.pipeline.files import read_json
from rcnn.stages import paths

BANDS = 0.1, 0.3, 0.5, 0.7, 0.9, 1


def f1(hits: np.ndarray, objects: int) -> np.ndarray:
    """With none of the ranked detections kept, with one, and so on."""
    return np.append(0, 2 * hits.cumsum() / (np.arange(1, len(hits) + 1) + objects))


def run(bench: Bench) -> Iterator[Table]:
    project = bench.cold().project
    truth = Split.load(project / paths.TEST_LABELS)
    found = judge(truth, load_detections(project / paths.DETECTIONS, truth.classes))
    points = read_json(project / paths.METRICS)["thresholds"]
    own, best = [], []
    for label, name in enumerate(truth.classes):
        if name in points and found.objects[label]:
            own.append(points[name]["F1"])
            best.append(f1(found.hits[found.labels == label], found.objects[label]).max())
    kept = found.scores >= np.array([points[truth.classes[i]]["threshold"] for i in found.labels])
    pooled = f1(found.hits[kept], found.objects.sum())[-1]
    single = f1(found.hits[np.argsort(-found.scores)], found.objects.sum()).max()
    rows = [
        {"F1 of": title, "At the defaults": 100 * float(ours), "At the best": 100 * float(most)}
        for title, ours, most in [
            ("Each class, on average", np.mean(own), np.mean(best)),
            ("All objects, with one best threshold", pooled, single),
        ]
    ]
    yield Table("Thresholds", rows)
    bands = ((found.scores > low) & (found.scores <= high) for low, high in pairwise(BANDS))
    rows = [
        {
            "Detections": int(band.sum()),
            "Mean score": float(found.scores[band].mean()),
            "Share that is right": float(found.hits[band].mean()),
        }
        for band in bands
        if band.any()
    ]
    yield Table("Scores as probabilities", rows)
