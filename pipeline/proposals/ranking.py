"""Putting candidate boxes in order, so that the first few already cover most objects.

The paper ranks by a region's place in its hierarchy times a random number. We also count how
many other candidates agree with a box, and put off a box that resembles an earlier one.
"""

import numpy as np
from numba import njit

from rcnn.pipeline.boxes import area

# A box's score is the logarithm of its votes, plus these terms. The weights were chosen on
# training images of Pascal VOC 2007 and BCCD.
DEPTH = -0.15  # times the logarithm of the merges from this region to the whole image
ELONGATION = -0.4  # times the squared logarithm of width over height
BORDER = -0.5  # for each side on the image's border: sky, floor and walls have several
FILL = 1.2  # times the share of the box that the region covers
CHANCE = 0.2  # times a uniform random number

ALIKE = 0.5  # above this IoU, boxes vote for each other and put each other off
SAME = 0.95  # from this IoU on, the later box is dropped
# A box is put off by e * (LINEAR + e * SQUARE), where e is its highest IoU less ALIKE.
LINEAR, SQUARE = 4.0, 10.0

# A key packs a score above a box's index, so the best box is the maximum of an int32 array,
# which vectorises.
INDEX_BITS = 15
MAX_CANDIDATES = 1 << INDEX_BITS
POINTS = 1024  # steps of a key's score, per unit
GONE = -1  # a box with a negative key is taken or dropped


def rank(
    boxes: np.ndarray,
    depths: np.ndarray,
    fills: np.ndarray,
    *,
    max_boxes: int,
    floor: float,
    seed: int,
) -> np.ndarray:
    """Indices of up to `max_boxes` distinct boxes, best first. A lower limit gives a prefix.

    Args:
        boxes: (n, 4) float32, each with an area, and among them the whole image.
        depths: (n,), 1 for a hierarchy's last merge, 2 for the one before, and so on. Only the
            MAX_CANDIDATES shallowest boxes are considered.
        fills: (n,), the share of each box that its region covers.
        floor: a box that scores less, once it has been put off, is dropped, unless it is the best.
    """
    chosen = np.arange(len(boxes))
    if len(boxes) > MAX_CANDIDATES:
        chosen = np.argsort(depths, kind="stable")[:MAX_CANDIDATES]
    # Boxes can be alike only if their widths are, so in this order each has a window of rivals.
    chosen = chosen[np.argsort((boxes[:, 2] - boxes[:, 0])[chosen], kind="stable")]
    corners = np.ascontiguousarray(boxes[chosen].T)
    width, height = corners[2:] - corners[:2]
    starts, stops = np.searchsorted(width, [width * ALIKE, width / ALIKE])
    table = np.vstack([corners, area(corners.T)])

    votes = np.zeros(len(chosen), np.int32)
    _vote(table, stops, votes)
    on_border = (corners == np.append([0, 0], corners[2:].max(axis=1))[:, None]).sum(axis=0)
    scores = (
        np.log(votes / (POINTS * (1 - ALIKE)))  # an identical box gives one vote
        + DEPTH * np.log(depths[chosen])
        + ELONGATION * np.log(width / height) ** 2
        + BORDER * on_border
        + FILL * fills[chosen]
        + CHANCE * np.random.default_rng(seed).random(len(chosen))
    )
    floor = min(floor, scores.max())
    points = (np.maximum(scores - floor, -1) * POINTS).astype(np.int32)
    keys = points << INDEX_BITS | np.arange(len(chosen), dtype=np.int32)
    order = np.empty(min(max_boxes, len(chosen)), np.int64)
    return chosen[order[: _pick(table, starts, stops, keys, keys.copy(), order)]]


@njit(nogil=True, cache=True, error_model="numpy")
def _excess(table: np.ndarray, i: np.uint64, j: np.uint64) -> np.float32:
    """How far the IoU of two columns (x1, y1, x2, y2, area) is above ALIKE, or else 0."""
    zero = np.float32(0)
    width = min(table[2, i], table[2, j]) - max(table[0, i], table[0, j])
    height = min(table[3, i], table[3, j]) - max(table[1, i], table[1, j])
    shared = max(width, zero) * max(height, zero)
    return max(shared / (table[4, i] + table[4, j] - shared) - np.float32(ALIKE), zero)


@njit(nogil=True, cache=True)
def _vote(table: np.ndarray, stops: np.ndarray, votes: np.ndarray) -> None:
    """Sum each box's excess overlaps, with itself too. Whole points add up in any order."""
    for i in range(len(votes)):
        total = votes[i]
        for j in range(np.uint64(i), np.uint64(stops[i])):
            vote = np.int32(_excess(table, np.uint64(i), np.uint64(j)) * np.float32(POINTS))
            votes[j] += vote
            total = np.int32(total + vote)
        votes[i] = total


@njit(nogil=True, cache=True)
def _pick(
    table: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    first_keys: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
) -> int:
    """Take the best box, lower its rivals' keys, and repeat; return how many were taken."""
    for count in range(len(order)):
        best = np.int32(GONE)
        for j in range(len(keys)):
            best = max(best, keys[j])
        if best < 0:
            return count
        order[count] = i = np.uint64(best & (MAX_CANDIDATES - 1))
        for rival in range(np.uint64(starts[i]), np.uint64(stops[i])):
            e = _excess(table, i, np.uint64(rival))
            cost = np.int32(e * (np.float32(LINEAR * POINTS) + e * np.float32(SQUARE * POINTS)))
            key = np.int32(first_keys[rival] - (cost << INDEX_BITS))
            keys[rival] = min(keys[rival], key if e < np.float32(SAME - ALIKE) else np.int32(GONE))
    return len(order)
