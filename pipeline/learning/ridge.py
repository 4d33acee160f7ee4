"""A ridge regressor of boxes per class (Girshick et al. 2014, appendix C).

The targets are R-CNN's. Its penalty draws the regressor towards no move at all; ours draws it
towards the head's own offsets, so that a class with few examples loses nothing.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import encode
from rcnn.pipeline.learning.examples import Example, best_match
from rcnn.pipeline.parallel import progress
from rcnn.pipeline.settings import Bbox

IMAGES_AT_ONCE = 64


def train_regressors(
    examples: Sequence[Example], features: Mapping[str, Arrays], classes: int, settings: Bbox
) -> np.ndarray:
    """What to add to the head's offsets: weights, bias last, shape (classes, n_features + 1, 4).

    A region teaches the class of the object that it overlaps most, if by `min_iou` or more.
    """
    width = features[examples[0].sha256]["vectors"].shape[1] + 1
    showing: list[list[Example]] = [[] for _ in range(classes)]
    for example in examples:
        for label in np.unique(example.objects.labels):
            showing[label].append(example)
    weights = np.zeros((classes, width, 4), np.float32)
    with threadpool_limits(1):  # sums then come out the same on any number of cores
        for label in progress(range(classes), "Box regression", classes, "class"):
            gram, moments = settings.ridge * np.eye(width), np.zeros((width, 4))
            for start in range(0, len(showing[label]), IMAGES_AT_ONCE):
                pairs = [
                    _pairs(example, features[example.sha256], label, settings.min_iou)
                    for example in showing[label][start : start + IMAGES_AT_ONCE]
                ]
                inputs, targets = map(np.concatenate, zip(*pairs, strict=True))
                gram += inputs.T @ inputs
                moments += inputs.T @ targets
            weights[label] = np.linalg.solve(gram, moments)
    return weights


def _pairs(
    example: Example, found: Arrays, label: int, min_iou: float
) -> tuple[np.ndarray, np.ndarray]:
    objects = example.objects
    overlaps, matches = best_match(found["regions"], objects.boxes)
    rows = (overlaps >= min_iou) & (objects.labels[matches] == label) & ~objects.difficult[matches]
    targets = encode(found["regions"][rows], objects.boxes[matches[rows]])
    inputs = np.column_stack([found["vectors"][rows], np.ones(rows.sum())])
    return inputs, targets - found["offsets"][rows]
