"""Scores as probabilities: the chance that a detection is right, by the rule of AP50."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from rcnn.pipeline.detections import Detections

MAX_LOGIT = 30


class Calibration(BaseModel):
    """A probability's logit is `slope` times the raw logit, plus its class's shift.

    That keeps the order within each class, and so every AP.
    """

    images: int  # that it was fitted on; with none, the scores are raw
    slope: float
    shifts: dict[str, float]
    thresholds: dict[str, float]  # the probability from which a class is reported by default

    def __call__(self, found: Detections) -> Detections:
        """The same detections with probabilities for scores, surest first."""
        shifts = np.array([self.shifts[name] for name in found.labels.tolist()])
        scores = sigmoid(self.slope * logit(found.scores) + shifts)
        return replace(found, scores=scores)[np.argsort(-scores, kind="stable")]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def logit(scores: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.clip(np.log(scores) - np.log1p(-scores), -MAX_LOGIT, MAX_LOGIT)
