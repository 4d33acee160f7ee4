"""COCO's average precision, computed by hotcoco."""

from collections.abc import Mapping

import hotcoco
import numpy as np

from rcnn.pipeline.data.coco_export import to_coco, to_xywh
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.pooling import pool

MAX_DETECTIONS = 100  # COCO's limit for one class in one image
MAX_AREA = 1e18  # above that of any real box


def coco_ap(truth: Split, detections: Mapping[str, Detections]) -> dict[str, float | None]:
    """`AP` (over IoU 0.5 to 0.95) and `AP75`; None where `truth` has no countable object.

    A difficult object is not a miss, and one detection of it is ignored. COCO's limit of 100
    detections is lifted where an image has more objects of one class than that.
    """
    if all(objects.difficult.all() for objects in truth.objects.values()):
        return {"AP": None, "AP75": None}
    found = pool(truth, detections)
    if not len(found.scores):
        return {"AP": 0.0, "AP75": 0.0}

    dataset = to_coco(truth)
    for annotation in dataset["annotations"]:
        if annotation["attributes"]["difficult"]:
            # COCO ignores an object whose stated area is out of range. Calling it a crowd
            # instead would also excuse every wrong box inside it.
            annotation["area"] = 2 * MAX_AREA
    labelled = hotcoco.COCO(dataset)
    rows = np.column_stack([found.images + 1, to_xywh(found.boxes), found.scores, found.labels + 1])
    evaluation = hotcoco.COCOeval(labelled, labelled.load_res(rows), "bbox")
    evaluation.params.area_rng = [[0, MAX_AREA]]
    evaluation.params.area_rng_lbl = ["all"]
    evaluation.params.max_dets = [len(rows) if _is_dense(truth) else MAX_DETECTIONS]
    evaluation.evaluate()
    evaluation.accumulate()

    assert evaluation.eval is not None
    precision = np.asarray(evaluation.eval["precision"])[..., 0, 0]  # (iou, recall, class)
    precision = precision[:, :, precision[0, 0] >= 0]  # -1 marks a class with nothing to find
    strict = np.isclose(evaluation.params.iou_thrs, 0.75)
    # COCO adds an epsilon to each denominator; rounding lets a perfect result be exactly 1.
    return {
        "AP": round(float(precision.mean()), 12),
        "AP75": round(float(precision[strict].mean()), 12),
    }


def _is_dense(truth: Split) -> bool:
    """Whether the limit on detections would keep a perfect detector below 1."""
    return any(
        len(objects) > MAX_DETECTIONS and np.bincount(objects.labels).max() > MAX_DETECTIONS
        for objects in truth.objects.values()
    )
