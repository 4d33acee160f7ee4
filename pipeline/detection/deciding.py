"""From described regions to detections; evaluation and prediction both end here."""

from dataclasses import dataclass

import numpy as np

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import area, clip, decode, scale
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.nms import nms

MARGIN_LOGIT = 2  # an SVM's margin, 1, counts as this logit of the head's
CANDIDATES_PER_DETECTION = 10  # that reach NMS, at most


def head_classifier(network: Arrays) -> np.ndarray:
    """The head's own last layer, in the form of the SVMs."""
    return np.column_stack([network["network.classify.weight"], network["network.classify.bias"]])


def blend(svms: np.ndarray, head: np.ndarray, head_share: float) -> np.ndarray:
    """One linear classifier from two, all of shape (n_classes, n_features + 1)."""
    return head_share * head + (1 - head_share) * MARGIN_LOGIT * svms


@dataclass(frozen=True)
class Decider:
    """Scores each region for each class, refines its box, and suppresses doubles."""

    classes: list[str]
    classifier: np.ndarray  # (n_classes, n_features + 1), bias last; gives logits
    regressors: np.ndarray  # (n_classes, n_features + 1, 4); adds to the head's offsets
    nms_iou: float
    min_score: float
    max_detections: int

    def __call__(self, described: Arrays, width: int, height: int) -> Detections:
        """The detections in an image of the given size, surest first, with scores from 0 to 1."""
        vectors = described["vectors"].astype(np.float32)
        vectors = np.column_stack([vectors, np.ones(len(vectors), np.float32)])
        scores = np.exp(-np.logaddexp(0, -(vectors @ self.classifier.T)))
        rows, labels = np.nonzero(scores > self.min_score)
        best = np.argsort(-scores[rows, labels], kind="stable")
        best = best[: CANDIDATES_PER_DETECTION * self.max_detections]
        rows, labels = rows[best], labels[best]

        offsets = described["offsets"][rows]
        for label in np.unique(labels):
            offsets[labels == label] += vectors[rows[labels == label]] @ self.regressors[label]
        boxes = scale(clip(decode(described["regions"][rows], offsets), 1, 1), width, height)
        found = Detections(boxes, scores[rows, labels], np.array(self.classes)[labels])
        found, labels = found[area(boxes) > 0], labels[area(boxes) > 0]
        return found[nms(found.boxes, found.scores, self.nms_iou, labels, self.max_detections)]
