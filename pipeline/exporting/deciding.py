"""`Decider` in a graph."""

import numpy as np

from rcnn.pipeline.boxes import area, decode
from rcnn.pipeline.detection.calibration import logit, sigmoid
from rcnn.pipeline.detection.deciding import CANDIDATES_PER_DETECTION, Decider
from rcnn.pipeline.exporting.graph import Array
from rcnn.pipeline.exporting.selecting import indices, ranked, soft_nms, votes


def allowance(count: int, pixels: int | None, width: Array, height: Array) -> Array:
    """`rules.allowance`."""
    return (
        np.maximum(count, count * width * height // pixels) if pixels else width.graph.lift(count)
    )


def frame(width: Array, height: Array) -> Array:
    """The far corner twice, float32: what boxes are cut to, or scaled by."""
    return width.graph.lift([width, height, width, height], np.float32)


def decide(
    decider: Decider, described: dict[str, Array], width: Array, height: Array
) -> tuple[Array, Array, Array]:
    """Boxes, float64 scores, and labels as indices into the classes; surest first."""
    classes = len(decider.classes)
    if decider.classifier is None:
        logits = described["logits"]
    else:
        logits = _linear(described["vectors"], decider.classifier.T)
    if decider.rescoring:
        logits = decider.rescoring(
            logits, votes(decode(described["regions"], described["offsets"]))
        )
    scores: Array = sigmoid(logits.astype(float).reshape(-1))
    limit = allowance(decider.max_detections, decider.pixels, width, height)
    pairs = indices(scores > decider.min_score)  # each is a region's row * classes + a label
    pairs = pairs[ranked(scores[pairs], CANDIDATES_PER_DETECTION * limit)]

    boxes = decode(described["regions"][pairs // classes], _offsets(decider, described, pairs))
    boxes = boxes.clip(0, 1) * frame(width, height)
    has_area = indices(area(boxes) > 0)
    boxes, pairs = boxes[has_area], pairs[has_area]
    kept, scores = soft_nms(
        boxes, scores[pairs], decider.overlaps, pairs % classes, limit, decider.min_score
    )
    boxes, labels = boxes[kept], pairs[kept] % classes
    if calibration := decider.calibration:
        shifts = width.graph.lift([calibration.shifts[name] for name in decider.classes], float)
        scores = sigmoid(calibration.slope * logit(scores) + shifts[labels])
    order = ranked(scores)
    return boxes[order], scores[order], labels[order]


def _offsets(decider: Decider, described: dict[str, Array], pairs: Array) -> Array:
    regions, classes = described["regions"], len(decider.classes)
    offsets = pairs.graph.lift(np.zeros((classes, 4), np.float32))[pairs % classes]
    if decider.own_offsets:
        own = described["offsets"].reshape(-1, 4)  # a row for each region, or for each pair
        offsets = offsets + own[np.where(own.shape[0] > regions.shape[0], pairs, pairs // classes)]
    if decider.regressors is not None:
        vectors = described["box_vectors" if "box_vectors" in described else "vectors"]
        offsets = (
            offsets + _linear(vectors, np.hstack(list(decider.regressors))).reshape(-1, 4)[pairs]
        )
    return offsets


def _linear(vectors: Array, weights: np.ndarray) -> Array:
    """The bias is the weights' last row."""
    weights = weights.astype(np.float32)
    return vectors.astype(np.float32) @ weights[:-1] + weights[-1]
