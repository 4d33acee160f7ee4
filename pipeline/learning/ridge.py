"""A ridge regressor of boxes per class (Girshick et al. 2014, appendix C).

The targets are R-CNN's, centred. Where the regions come with the head's own offsets, the penalty
draws the regressor towards those instead, so that a class with few examples loses nothing.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.linalg import LinAlgError, blas, cho_factor, cho_solve
from threadpoolctl import threadpool_limits

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import encode
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.learning.examples import Example, best_match, feature_scale
from rcnn.pipeline.parallel import progress
from rcnn.pipeline.settings.shared import Bbox

MAX_HELD_ROWS = 6000
Pairs = tuple[np.ndarray, np.ndarray]  # inputs, with a last column of ones, and targets


def train_regressors(
    examples: Sequence[Example],
    features: Mapping[str, Arrays],
    classes: int,
    settings: Bbox,
    checkpoint: Checkpoint | None = None,
) -> np.ndarray:
    """Weights that give offsets, bias last, shape (classes, n_features + 1, 4).

    A region teaches the class of the object that it overlaps most, if by `min_iou` or more.
    `features` holds each image's `regions`, their `vectors`, and any `offsets` to add to.
    """
    first = features[examples[0].sha256]
    width = first["vectors"].shape[1] + 1
    gains = np.append(
        np.full(width - 1, feature_scale(examples, features, settings.feature_norm)), 1
    )
    showing: list[list[Example]] = [[] for _ in range(classes)]
    for example in examples:
        for label in np.unique(example.objects.labels):
            showing[label].append(example)
    checkpoint = checkpoint or Checkpoint()
    state = checkpoint.load() or {"weights": np.zeros((classes, width, 4), np.float32)}
    weights, done = state["weights"], int(state.get("done", 0))
    with threadpool_limits(1):  # sums then come out the same on any number of cores
        for label in progress(range(done, classes), "Box regression", classes - done, "class"):
            pairs = (_pairs(e, features[e.sha256], label, settings.min_iou) for e in showing[label])
            scaled = ((inputs * gains, targets) for inputs, targets in pairs)
            weights[label] = (
                solve(scaled, width, settings.ridge, "offsets" not in first) * gains[:, None]
            )
            state["done"] = np.array(label + 1)
            checkpoint.offer(lambda: state)
    return weights


def solve(pairs: Iterable[Pairs], width: int, penalty: float, centre: bool) -> np.ndarray:
    """Ridge weights, shape (width, 4). Many rows take one square of the width in memory.

    With `centre`, the targets' mean goes into the bias with no penalty.
    """
    held, rows, gram = [np.zeros((0, width + 5))], 0, None
    moments, sums = np.zeros((width, 5)), np.zeros(5)
    for inputs, targets in pairs:
        # A fifth target of ones gives, by linearity, what subtracting the mean would change.
        held.append(np.column_stack([inputs, targets, np.ones(len(inputs))]))
        sums += held[-1][:, width:].sum(axis=0)
        if (rows := rows + len(inputs)) > min(width, MAX_HELD_ROWS):
            x, y = np.hsplit(np.vstack(held), [width])
            gram, moments, held, rows = _add_square(x.T, gram), moments + x.T @ y, held[:1], 0
    x, y = np.hsplit(np.vstack(held), [width])
    if gram is not None:
        solved = _penalised(_add_square(x.T, gram), penalty, moments + x.T @ y)
    elif rows:  # few enough for the dual system
        solved = x.T @ _penalised(_add_square(x, None), penalty, y)
    else:
        solved = moments
    mean = sums[:4] / max(1, sums[4]) * centre
    weights = solved[:, :4] - solved[:, 4:] * mean
    weights[-1] += mean
    return weights


def _add_square(matrix: np.ndarray, total: np.ndarray | None) -> np.ndarray:
    """Add `matrix @ matrix.T` to the upper triangle of `total`, in place."""
    if total is None:
        total = np.zeros((len(matrix), len(matrix)), order="F")
    return blas.dsyrk(1.0, matrix, 1.0, total, overwrite_c=True) if matrix.size else total


def _penalised(square: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    """Solve with the penalty on the diagonal; the square's upper triangle is read, and used up."""
    square[np.diag_indices_from(square)] += penalty
    try:
        return cho_solve(cho_factor(square, overwrite_a=True, check_finite=False), right)
    except LinAlgError:
        raise InputError("Box regression has no stable solution; raise bbox.ridge.") from None


def _pairs(example: Example, found: Arrays, label: int, min_iou: float) -> Pairs:
    objects = example.objects
    overlaps, matches = best_match(found["regions"], objects.boxes)
    rows = (overlaps >= min_iou) & (objects.labels[matches] == label) & ~objects.difficult[matches]
    targets = encode(found["regions"][rows], objects.boxes[matches[rows]])
    if "offsets" in found:
        targets -= found["offsets"][rows]
    return np.column_stack([found["vectors"][rows], np.ones(rows.sum())]), targets
