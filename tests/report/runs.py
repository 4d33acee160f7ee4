"""Findings and pages made from written-out labels and detections."""

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.evaluation.operating import operating_points
from rcnn.pipeline.evaluation.suspects import Review
from rcnn.pipeline.report.findings import Findings
from rcnn.pipeline.report.page import render
from tests.evaluation.scenes import objects, square

WIDTH, HEIGHT = 200, 150
CURVE = [
    {"images": 200, "boxes": 410, "mAP50": 0.6, "AP": 0.3},
    {"images": 100, "boxes": 190, "mAP50": 0.5, "AP": 0.2},
]


def findings(truth, detections, **changes):
    """With thresholds of 0.5, the objects for proposals, and the test split as training split."""
    proposals = {name: each.boxes for name, each in truth.objects.items()}
    metrics = {"method": "frugal_rcnn", **evaluate(truth, detections, proposals)}
    metrics["thresholds"] = operating_points(truth, detections, dict.fromkeys(truth.classes, 0.5))
    fields = {
        "metrics": metrics,
        "quality": "balanced",
        "records": {name: ImageRecord(name, "", WIDTH, HEIGHT) for name in truth.objects},
        "train": truth,
        "truth": truth,
        "detections": detections,
        "proposals": proposals,
        "calibration_images": 0,
        "losses": {},
        "review": Review([], len(truth.objects)),
    }
    return Findings(**fields | changes)


def page(run):
    return render(run, lambda _: Photo(np.full((HEIGHT, WIDTH, 3), 128, np.uint8)))


def singles(count, classes=("cat",), box=None):
    """Images with one object each, of the classes in turn."""
    labelled = {f"{i}.jpg": objects([box or square(0)], i % len(classes)) for i in range(count)}
    return Split(list(classes), labelled)
