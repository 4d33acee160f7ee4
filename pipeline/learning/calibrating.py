"""Fitting the calibration: Platt scaling, with each class drawn towards all the others."""

from collections.abc import Mapping

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detection.calibration import Calibration, logit, sigmoid
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.voc import judge

# Standard deviations of the priors, which are centred on leaving the scores as they are.
SLOPE_SPREAD = 1.0
SHIFT_SPREAD = 2.0
CLASS_SPREAD = 0.5
MIN_SLOPE = 0.05  # so that the order stays, even for a model that has learned nothing
PRIOR_COUNT = 30  # a class's F1 starts from this many objects and detections at the overall F1
THRESHOLD_RANGE = 0.02, 0.5


def fit_calibration(truth: Split, detections: Mapping[str, Detections]) -> Calibration:
    """Fit on raw detections in images that the model has not seen; there may be none.

    With true probabilities, F1 is best at a threshold of half that best F1 (Lipton et al. 2014).
    Estimating F1 takes far fewer objects than searching for the threshold would.
    """
    found = judge(truth, detections)
    logits, labels, hits = logit(found.scores), found.labels, found.hits
    slope, shifts = _platt(logits, labels, hits, len(truth.classes))
    order = np.argsort(-(slope * logits + shifts[labels]), kind="stable")
    f1s = 2 * np.cumsum(hits[order]) / (np.arange(1, len(order) + 1) + found.objects.sum())
    if hits.any():
        kept, size = order[: f1s.argmax() + 1], len(shifts)
        right = 2 * np.bincount(labels[kept], hits[kept], size) + PRIOR_COUNT * f1s.max()
        halves = right / (np.bincount(labels[kept], None, size) + found.objects + PRIOR_COUNT) / 2
    else:
        halves = np.full(len(shifts), THRESHOLD_RANGE[1])
    thresholds = np.clip(halves, *THRESHOLD_RANGE).round(2)
    return Calibration(
        images=len(truth.objects),
        slope=round(slope, 6),
        shifts=dict(zip(truth.classes, shifts.round(6).tolist(), strict=True)),
        thresholds=dict(zip(truth.classes, thresholds.tolist(), strict=True)),
    )


def _platt(
    logits: np.ndarray, labels: np.ndarray, hits: np.ndarray, classes: int
) -> tuple[float, np.ndarray]:
    """The most probable slope, and each class's shift."""
    from scipy.optimize import minimize

    centre = np.append(1.0, np.zeros(classes + 1))
    spreads = np.append([SLOPE_SPREAD, SHIFT_SPREAD], np.full(classes, CLASS_SPREAD))

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = values[0] * logits + values[1] + values[2:][labels]
        errors, away = sigmoid(fitted) - hits, (values - centre) / spreads
        slopes = np.append([errors @ logits, errors.sum()], np.bincount(labels, errors, classes))
        loss = np.logaddexp(0, np.where(hits, -fitted, fitted)).sum()
        return loss + away @ away / 2, slopes + away / spreads

    bounds = [(MIN_SLOPE, None), *[(None, None)] * (classes + 1)]
    best = minimize(cost, centre, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return float(best[0]), best[1] + best[2:]
