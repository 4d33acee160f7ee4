"""A trained project's default thresholds against the best that its test split allows.

python -m benchmarks.thresholds PROJECT...
"""

import sys
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detection.saving import load_detections
from rcnn.pipeline.evaluation.voc import judge
from rcnn.pipeline.files import read_json
from rcnn.stages import paths


def f1(hits: np.ndarray, objects: int) -> np.ndarray:
    """With none of the ranked detections kept, with one, and so on."""
    return np.append(0, 2 * hits.cumsum() / (np.arange(1, len(hits) + 1) + objects))


def report_thresholds(project: Path) -> None:
    truth = Split.load(project / paths.TEST_LABELS)
    found = judge(truth, load_detections(project / paths.DETECTIONS, truth.classes))
    points = read_json(project / paths.METRICS)["thresholds"]
    own, best = [], []
    for label, name in enumerate(truth.classes):
        if name in points and found.objects[label]:
            own.append(points[name]["F1"])
            best.append(f1(found.hits[found.labels == label], found.objects[label]).max())
    print(f"Classes' mean F1: {np.mean(own):.1%}; at each one's best threshold {np.mean(best):.1%}")
    kept = found.scores >= np.array([points[truth.classes[i]]["threshold"] for i in found.labels])
    pooled = f1(found.hits[kept], found.objects.sum())[-1]
    single = f1(found.hits[np.argsort(-found.scores)], found.objects.sum()).max()
    print(f"F1 of all objects: {pooled:.1%}; at the best single threshold {single:.1%}")
    for low, high in (0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1):
        if (rows := (found.scores > low) & (found.scores <= high)).any():
            claimed, right = found.scores[rows].mean(), found.hits[rows].mean()
            print(f"{rows.sum():6} detections score {claimed:.2f}, and {right:.2f} are right")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        report_thresholds(Path(argument))
