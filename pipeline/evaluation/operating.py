"""Precision and recall at each class's threshold."""

from collections.abc import Mapping

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.voc import judge

Point = dict[str, float | None]


def operating_points(
    truth: Split, detections: Mapping[str, Detections], thresholds: Mapping[str, float]
) -> dict[str, Point]:
    """`threshold`, `precision`, `recall` and `F1` at IoU 0.5, for each class that has a threshold.

    A score equal to the threshold counts. A figure with nothing to count is None.
    """
    found, size = judge(truth, detections), len(truth.classes)
    limits = np.array([thresholds.get(name, np.inf) for name in truth.classes])
    kept = found.scores >= limits[found.labels]
    hits = np.bincount(found.labels[kept], found.hits[kept], size).tolist()
    shown = np.bincount(found.labels[kept], None, size).tolist()
    rows = zip(truth.classes, hits, shown, found.objects.tolist(), strict=True)
    return {
        name: {
            "threshold": thresholds[name],
            "precision": right / count if count else None,
            "recall": right / objects if objects else None,
            "F1": 2 * right / (count + objects) if objects else None,
        }
        for name, right, count, objects in rows
        if name in thresholds
    }


def describe_points(points: Mapping[str, Point], limit: int) -> str:
    """A table of the classes that have objects; of more than `limit`, those with the lowest F1."""
    names = [name for name, point in points.items() if point["F1"] is not None]
    if len(names) > limit:
        names = sorted(names, key=lambda name: points[name]["F1"] or 0)[:limit]
    width, keys = max(map(len, ["class", *names])), ["threshold", "precision", "recall"]
    rows = [["class", *keys]]
    rows += [
        [n, *("-" if (v := points[n][k]) is None else f"{v:.2f}" for k in keys)] for n in names
    ]
    return "\n".join(f"  {row[0]:<{width}}" + "".join(f"{c:>11}" for c in row[1:]) for row in rows)
