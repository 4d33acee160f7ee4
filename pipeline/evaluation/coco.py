"""COCO's average precision, computed by hotcoco."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import hotcoco
import numpy as np

from rcnn.pipeline.data.coco_export import to_coco, to_xywh
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.pooling import Pool, pool

MAX_DETECTIONS = 100  # COCO's limit for one class in one image
MAX_AREA = 1e18  # above that of any real box
OVERLAPS = 10  # IoU 0.5, 0.55, ..., 0.95
STRICT = 5  # the place of 0.75 among them
RECALLS = np.linspace(0, 1, 101)  # with COCO's own rounding
BATCH = 5_000  # detections whose matches are held as Python lists at a time


class Outcomes(NamedTuple):
    """Detections, class by class and surest first. One that is ignored is neither kind."""

    images: np.ndarray  # (n,) indices into the split's images
    labels: np.ndarray  # (n,) indices into its classes
    right: np.ndarray  # (n_overlaps, n) bool
    wrong: np.ndarray  # (n_overlaps, n) bool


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

    evaluation = _prepare(truth, found)
    evaluation.evaluate()
    evaluation.accumulate()

    assert evaluation.eval is not None
    precision = np.asarray(evaluation.eval["precision"])[..., 0, 0]  # (iou, recall, class)
    precision = precision[:, :, precision[0, 0] >= 0]  # -1 marks a class with nothing to find
    # COCO adds an epsilon to each denominator; rounding lets a perfect result be exactly 1.
    return {
        "AP": round(float(precision.mean()), 12),
        "AP75": round(float(precision[STRICT].mean()), 12),
    }


def coco_outcomes(truth: Split, detections: Mapping[str, Detections]) -> Outcomes:
    """The matches behind `coco_ap`. Equal scores keep the order of the images, then of the rows."""
    found = pool(truth, detections)
    if not len(found.scores):
        return Outcomes(found.images, found.labels, *np.zeros((2, OVERLAPS, 0), bool))
    evaluation, columns = _prepare(truth, found), []
    for ids in np.array_split(np.arange(len(truth.objects)) + 1, -(-len(found.scores) // BATCH)):
        if len(ids):  # hotcoco takes no images to mean all
            evaluation.params.img_ids = ids.tolist()
            evaluation.evaluate()
            columns.append(_columns([cell for cell in evaluation.eval_imgs if cell]))
    rows, matched, ignored = (np.concatenate(parts, -1) for parts in zip(*columns, strict=True))
    order = np.lexsort((rows, -found.scores[rows], found.labels[rows]))
    rows, matched, counted = rows[order], matched[:, order], ~ignored[:, order]
    return Outcomes(found.images[rows], found.labels[rows], matched & counted, ~matched & counted)


def _columns(cells: list[dict[str, Any]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From hotcoco's records by image and class: rows of the pool, matched, and ignored."""

    def flags(key: str) -> np.ndarray:
        joined = (chain.from_iterable(cell[key][i] for cell in cells) for i in range(OVERLAPS))
        return np.array([np.frombuffer(bytes(row), bool) for row in joined])

    ids = np.fromiter(chain.from_iterable(cell["dtIds"] for cell in cells), int)
    return ids - 1, flags("dtMatched"), flags("dtIgnore")


def _prepare(truth: Split, found: Pool) -> hotcoco.COCOeval:
    dataset = to_coco(truth)
    for image in dataset["images"]:
        image["file_name"] = ""  # hotcoco takes only UTF-8, which a file's name need not be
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
    return evaluation


def _is_dense(truth: Split) -> bool:
    """Whether the limit on detections would keep a perfect detector below 1."""
    return any(
        len(objects) > MAX_DETECTIONS and np.bincount(objects.labels).max() > MAX_DETECTIONS
        for objects in truth.objects.values()
    )
