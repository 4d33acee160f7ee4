"""From described regions to detections; every method's evaluation and prediction end here."""

from dataclasses import dataclass, replace

import numpy as np

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import area, clip, decode, scale
from rcnn.pipeline.detection.calibration import Calibration, sigmoid
from rcnn.pipeline.detection.rescoring import Rescoring
from rcnn.pipeline.detection.rules import allowance
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.nms import soft_nms, votes

MARGIN_LOGIT = 2  # an SVM's margin, 1, counts as this logit
CANDIDATES_PER_DETECTION = 10  # that reach NMS, at most


def head_classifier(network: Arrays) -> np.ndarray:
    """The default method's own last layer, in the form of the SVMs."""
    layer = np.column_stack([network["network.classify.weight"], network["network.classify.bias"]])
    shared = network["network.all_classes.weight"]
    layer[:, : shared.shape[1]] += shared
    return layer


def blend(svms: np.ndarray, head: np.ndarray | float = 0, head_share: float = 0) -> np.ndarray:
    """One linear classifier from two, all of shape (n_classes, n_features + 1)."""
    return head_share * head + (1 - head_share) * MARGIN_LOGIT * svms


@dataclass(frozen=True)
class Decider:
    """Scores each region for each class, refines its box, and suppresses doubles.

    Attributes:
        classifier: (n_classes, n_features + 1), bias last, giving logits from the regions'
            `vectors`. With none, the regions' own `logits` count.
        regressors: (n_classes, n_features + 1, 4), giving offsets from their `box_vectors`, or
            else from their `vectors`.
        own_offsets: whether the regions' own `offsets`, for all classes or for each, are added.
        calibration: applied last, so `min_score` and `max_detections` go by the raw scores.
    """

    classes: list[str]
    classifier: np.ndarray | None
    regressors: np.ndarray | None
    overlaps: tuple[float, float]  # see `soft_nms`
    min_score: float
    max_detections: int
    own_offsets: bool = True
    calibration: Calibration | None = None
    pixels: int | None = None  # see `RegionRules`
    rescoring: Rescoring | None = None  # of regions with one row of `offsets` each

    def __call__(self, described: Arrays, width: int, height: int) -> Detections:
        """The detections in an image of the given size, surest first, with scores from 0 to 1."""
        if self.classifier is None:
            logits = described["logits"]
        else:
            logits = _with_ones(described["vectors"]) @ self.classifier.T
        if self.rescoring:
            logits = self.rescoring(
                logits, votes(decode(described["regions"], described["offsets"]))
            )
        scores = sigmoid(logits.astype(np.float64))  # in float32, the surest would tie at 1
        rows, labels = np.nonzero(scores > self.min_score)
        best = np.argsort(-scores[rows, labels], kind="stable")
        limit = allowance(self.max_detections, self.pixels, width, height)
        best = best[: CANDIDATES_PER_DETECTION * limit]
        rows, labels = rows[best], labels[best]

        boxes = decode(described["regions"][rows], self._offsets(described, rows, labels))
        boxes = scale(clip(boxes, 1, 1), width, height)
        found = Detections(boxes, scores[rows, labels], np.array(self.classes)[labels])
        found, labels = found[area(boxes) > 0], labels[area(boxes) > 0]
        kept, scores = soft_nms(
            found.boxes, found.scores, self.overlaps, labels, limit, self.min_score
        )
        found = replace(found[kept], scores=scores)
        return self.calibration(found) if self.calibration else found

    def _offsets(self, described: Arrays, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        offsets = np.zeros((len(rows), 4), np.float32)
        if self.own_offsets:
            own = described["offsets"]
            offsets += own[rows] if own.ndim == 2 else own[rows, labels]
        if self.regressors is not None:
            vectors = _with_ones(
                described["box_vectors" if "box_vectors" in described else "vectors"]
            )
            for label in np.unique(labels):
                offsets[labels == label] += vectors[rows[labels == label]] @ self.regressors[label]
        return offsets


def _with_ones(vectors: np.ndarray) -> np.ndarray:
    return np.hstack([vectors, np.ones((len(vectors), 1))], dtype=np.float32)
