"""The figures of `metrics.json`, and their table for the terminal."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.coco import coco_ap
from rcnn.pipeline.evaluation.operating import describe_points
from rcnn.pipeline.evaluation.recall import proposal_recall
from rcnn.pipeline.evaluation.voc import class_curves

MEANINGS = {
    "mAP50": "area under the curve, IoU 0.5",
    "mAP50_voc07": "11 points, IoU 0.5",
    "AP": "COCO, IoU 0.5 to 0.95",
    "AP75": "COCO, IoU 0.75",
    "proposal_recall": "objects with a proposal, IoU 0.5",
}
TABLE_WIDTH = 80
MAX_CLASSES_SHOWN = 40


def evaluate(
    truth: Split,
    detections: Mapping[str, Detections],
    proposals: Mapping[str, np.ndarray] | None = None,
) -> dict[str, Any]:
    """The figures named in MEANINGS, and `classes.<name>.AP50`, as fractions from 0 to 1.

    A figure with nothing to count is None, and such a class is left out of the means. Both
    mappings are keyed by the image names of `truth`; a missing image has no boxes. Detections
    of a class that `truth` lacks do not count.
    """
    curves = class_curves(truth, detections)
    areas = {name: curve.area() for name, curve in curves.items()}
    return {
        "mAP50": fmean(areas.values()) if curves else None,
        "mAP50_voc07": fmean(curve.eleven_point() for curve in curves.values()) if curves else None,
        **coco_ap(truth, detections),
        "proposal_recall": None if proposals is None else proposal_recall(truth, proposals),
        "classes": {name: {"AP50": areas.get(name)} for name in truth.classes},
    }


def describe(metrics: Mapping[str, Any]) -> str:
    """A table of what `evaluate` returned and of any `thresholds`, with no final newline."""
    lines = [
        f"{key:<15}  {_figure(metrics[key])}  {meaning}"
        for key, meaning in MEANINGS.items()
        if key != "proposal_recall" or metrics[key] is not None
    ]
    classes = {name: figures["AP50"] for name, figures in metrics["classes"].items()}
    title = "AP50 by class"
    if None in classes.values():
        title += " (-: no objects to find)"
    if len(classes) > MAX_CLASSES_SHOWN:
        scored = [name for name in classes if classes[name] is not None]
        lowest = sorted(scored, key=lambda name: classes[name])[:MAX_CLASSES_SHOWN]
        title = f"AP50 by class (the lowest {len(lowest)} of {len(classes)})"
        classes = {name: classes[name] for name in lowest}
    if classes:
        width = max(map(len, classes))
        cells = [f"  {name:<{width}}  {_figure(value)}" for name, value in classes.items()]
        across = max(1, TABLE_WIDTH // (len(cells[0]) + 2))
        lines += ["", title]
        lines += ["  ".join(cells[i : i + across]) for i in range(0, len(cells), across)]
    if any(point["F1"] is not None for point in metrics.get("thresholds", {}).values()):
        table = describe_points(metrics["thresholds"], MAX_CLASSES_SHOWN)
        lines += ["", "At the model's thresholds", table]
    return "\n".join(lines)


def _figure(value: float | None) -> str:
    return "    -" if value is None else f"{value:.3f}"
