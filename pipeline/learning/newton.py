"""A linear SVM with the squared hinge, by Newton's method (Keerthi and DeCoste 2005).

It minimises what liblinear does. It is faster on dense vectors, since its products are BLAS's, on
the vectors inside the margin alone, and since it can start from the last round's weights.
"""

import numpy as np

GAP = 1e-6  # the share by which the objective may exceed its least
STEP_TOLERANCE = 0.02  # of each step's linear system
MAX_STEPS = 1000
MAX_PRODUCTS = 500  # for one step
HALVINGS = 24  # in the search for a step's length


def fit_squared_hinge(signed: np.ndarray, costs: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The weights w with the least `w @ w / 2 + costs @ maximum(1 - signed @ w, 0) ** 2`.

    Args:
        signed: (n, n_features) float32: the vectors, those of negatives negated.
    """
    weights, before = start.astype(np.float64), np.inf
    margins = _times(signed, weights)
    for _ in range(MAX_STEPS):
        inside = margins < 1
        rows, curvatures, slacks = signed[inside], 2 * costs[inside], 1 - margins[inside]
        objective = (weights @ weights + curvatures @ slacks**2) / 2
        downhill = _times(rows.T, curvatures * slacks) - weights
        # No curvature is under 1, so the gradient bounds the gap. float32 may never get there.
        if downhill @ downhill / 2 <= GAP * objective or objective >= before:
            break
        step = _solve(rows, curvatures, downhill)
        change = _times(signed, step)
        length = _best_length(weights, step, margins, change, costs)
        weights, margins, before = weights + length * step, margins + length * change, objective
    return weights


def _best_length(
    weights: np.ndarray,
    step: np.ndarray,
    margins: np.ndarray,
    change: np.ndarray,
    costs: np.ndarray,
) -> float:
    """The multiple of `step`, up to 2, at which the objective stops falling."""
    length, pulls = 1.0, 2 * costs * change
    for reach in 0.5 ** np.arange(1, HALVINGS):
        slope = (weights + length * step) @ step - pulls @ (1 - margins - length * change).clip(0)
        length -= reach * np.sign(slope)
    return length


def _solve(rows: np.ndarray, curvatures: np.ndarray, target: np.ndarray) -> np.ndarray:
    """By conjugate gradients, the vector that the objective's Hessian takes to `target`."""
    found, rest, direction = np.zeros_like(target), target, target
    for _ in range(MAX_PRODUCTS):
        image = direction + _times(rows.T, curvatures * _times(rows, direction))
        square = rest @ rest
        length = square / (direction @ image)
        found, rest = found + length * direction, rest - length * image
        if rest @ rest <= STEP_TOLERANCE**2 * (target @ target):
            break
        direction = rest + (rest @ rest) / square * direction
    return found


def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return (matrix @ vector.astype(np.float32)).astype(np.float64)
