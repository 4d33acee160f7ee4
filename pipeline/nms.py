"""Boxes that overlap: suppressing the doubles, and counting them."""

import numba
import numpy as np

VOTE_POWER = 8  # an IoU of 0.92 is half a vote, and one of 0.75 a tenth


def nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    iou: float,
    limit: int | None = None,
) -> np.ndarray:
    """Indices of the boxes kept, by falling score; of equal scores the earlier comes first.

    A box is dropped when its IoU with a kept box is strictly above `iou`. The search stops at
    `limit` boxes, and costs their number times `len(boxes)`.
    """
    order = np.argsort(-scores, kind="stable")
    kept = np.empty(len(order) if limit is None else min(limit, len(order)), np.int64)
    count = _keep(np.ascontiguousarray(boxes[order], np.float32), float(iou), kept)
    return order[kept[:count]]


def soft_nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    overlaps: tuple[float, float],
    groups: np.ndarray,
    limit: int,
    min_score: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Soft-NMS (Bodla et al. 2017): the indices of the boxes kept, and their falling scores.

    The surest box left is kept, while its score is over `min_score`. It lowers the scores in its
    group: not at all up to the first of `overlaps`, and evenly down to 0 at the second. With the
    two equal, this is `nms`.
    """
    left, kept = scores.astype(np.float64), np.empty(min(limit, len(scores)), np.int64)
    corners, (low, high) = np.ascontiguousarray(boxes, np.float32), map(float, overlaps)
    count = _fade(corners, groups.astype(np.int64), left, low, high, float(min_score), kept)
    return kept[:count], -left[kept[:count]]


def votes(boxes: np.ndarray) -> np.ndarray:
    """About how many boxes are the same as each: 1, plus a power of its IoU with every other."""
    order, found = np.argsort(boxes[:, 0], kind="stable"), np.empty(len(boxes), np.float32)
    found[order] = _votes(np.ascontiguousarray(boxes[order], np.float32))
    return found


@numba.njit(inline="always")
def _iou(boxes: np.ndarray, i: int, j: int) -> float:
    width = min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0])
    height = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
    if width <= 0 or height <= 0:
        return 0
    size = (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])
    other = (boxes[j, 2] - boxes[j, 0]) * (boxes[j, 3] - boxes[j, 1])
    return width * height / (other + size - width * height)


@numba.njit(nogil=True, cache=True)
def _keep(boxes: np.ndarray, iou: float, kept: np.ndarray) -> int:
    count = 0
    for i in range(len(boxes)):
        if count == len(kept):
            break
        for k in range(count):
            if _iou(boxes, i, kept[k]) > iou:
                break
        else:
            kept[count] = i
            count += 1
    return count


@numba.njit(nogil=True, cache=True)
def _fade(
    boxes: np.ndarray,
    groups: np.ndarray,
    scores: np.ndarray,
    low: float,
    high: float,
    floor: float,
    kept: np.ndarray,
) -> int:
    """A kept box's score is negated, which takes it out of the running."""
    for count in range(len(kept)):
        best = int(scores.argmax())
        if scores[best] <= floor:
            return count
        kept[count], scores[best] = best, -scores[best]
        for i in range(len(boxes)):
            if groups[i] == groups[best] and scores[i] > floor:
                overlap = _iou(boxes, i, best)
                if overlap > low:
                    scores[i] *= (high - overlap) / (high - low) if overlap < high else 0
    return len(kept)


@numba.njit(nogil=True, cache=True)
def _votes(boxes: np.ndarray) -> np.ndarray:
    """The boxes are sorted by their left edges."""
    found = np.ones(len(boxes))
    for i in range(len(boxes)):
        for j in range(i + 1, len(boxes)):
            if boxes[j, 0] >= boxes[i, 2]:
                break
            vote = _iou(boxes, i, j) ** VOTE_POWER
            found[i] += vote
            found[j] += vote
    return found
