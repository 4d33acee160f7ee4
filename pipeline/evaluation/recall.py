"""How well proposals cover the objects, whatever their class. Difficult objects are left out."""

from collections.abc import Mapping

import numpy as np

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.data.labels import Split


def best_overlaps(
    truth: Split, proposals: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each countable object's best IoU with a proposal, and its label; both (n_objects,).

    The objects of an image that has no proposals, or is not in `proposals`, get 0.
    """
    overlaps, labels = [np.zeros(0)], [np.zeros(0, np.int64)]
    for name, objects in truth.objects.items():
        countable = objects[~objects.difficult]
        boxes = np.asarray(proposals.get(name, ()), np.float64).reshape(-1, 4)
        iou = pairwise_iou(countable.boxes.astype(np.float64), boxes)
        overlaps.append(iou.max(axis=1, initial=0))
        labels.append(countable.labels)
    return np.concatenate(overlaps), np.concatenate(labels)


def recall_curve(
    truth: Split, proposals: Mapping[str, np.ndarray], thresholds: np.ndarray
) -> np.ndarray | None:
    """The share of objects covered at each IoU threshold or above; None without objects."""
    overlaps, _ = best_overlaps(truth, proposals)
    return (overlaps >= thresholds[:, None]).mean(axis=1) if len(overlaps) else None


def proposal_recall(
    truth: Split, proposals: Mapping[str, np.ndarray], iou: float = 0.5
) -> float | None:
    """The share of objects that a proposal overlaps by `iou` or more; None without objects."""
    curve = recall_curve(truth, proposals, np.array([iou]))
    return None if curve is None else float(curve[0])


def mean_best_overlap(truth: Split, proposals: Mapping[str, np.ndarray]) -> float | None:
    """MABO (Uijlings et al. 2013); None without objects.

    The best overlaps are averaged within each class, and then over the classes.
    """
    overlaps, labels = best_overlaps(truth, proposals)
    if not len(labels):
        return None
    return float(np.mean([overlaps[labels == label].mean() for label in np.unique(labels)]))
