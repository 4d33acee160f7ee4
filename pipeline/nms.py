"""Non-maximum suppression."""

import numba
import numpy as np


def nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    iou: float,
    groups: np.ndarray | None = None,
    limit: int | None = None,
) -> np.ndarray:
    """Indices of the boxes kept, by falling score; of equal scores the earlier comes first.

    A box is dropped when its IoU with a kept box of its group (its class, say) is strictly
    above `iou`. The search stops at `limit` boxes, and costs their number times `len(boxes)`.
    """
    order = np.argsort(-scores, kind="stable")
    groups = np.zeros(len(order), np.int64) if groups is None else groups[order].astype(np.int64)
    kept = np.empty(len(order) if limit is None else min(limit, len(order)), np.int64)
    count = _keep(np.ascontiguousarray(boxes[order], np.float32), groups, float(iou), kept)
    return order[kept[:count]]


@numba.njit(nogil=True, cache=True)
def _keep(boxes: np.ndarray, groups: np.ndarray, iou: float, kept: np.ndarray) -> int:
    count = 0
    for i in range(len(boxes)):
        if count == len(kept):
            break
        size = (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])
        for k in range(count):
            j = kept[k]
            if groups[j] != groups[i]:
                continue
            width = min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0])
            height = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
            if width > 0 and height > 0:
                other = (boxes[j, 2] - boxes[j, 0]) * (boxes[j, 3] - boxes[j, 1])
                if width * height / (other + size - width * height) > iou:
                    break
        else:
            kept[count] = i
            count += 1
    return count
