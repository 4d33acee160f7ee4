"""Arithmetic on boxes.

A box is (x1, y1, x2, y2) in zero-based pixel edges of the upright image: the top-left pixel is
(0, 0, 1, 1), and width = x2 - x1. Readers and writers convert; nothing else adds or subtracts 1.
Arrays of boxes have shape (n, 4), and n may be 0.
"""

import numpy as np

# A regressor may grow a side by at most this factor's logarithm, which keeps `exp` finite.
MAX_LOG_GROWTH = float(np.log(1000 / 16))
OFFSET_UNITS = (0.1, 0.1, 0.2, 0.2)  # the usual spread of the offsets of `encode`
NO_BOXES = np.zeros((0, 4), np.float32)


def area(boxes: np.ndarray) -> np.ndarray:
    """Areas, shape (n,)."""
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, shape (n_first, n_second). Boxes with no area give 0."""
    a, b = first.T[:, :, None], second.T[:, None, :]
    width = np.maximum(np.minimum(a[2], b[2]) - np.maximum(a[0], b[0]), 0)
    height = np.maximum(np.minimum(a[3], b[3]) - np.maximum(a[1], b[1]), 0)
    shared = width * height
    union = area(first)[:, None] + area(second) - shared
    return shared / np.where(union > 0, union, 1)


def clip(boxes: np.ndarray, width: float, height: float) -> np.ndarray:
    """Cut boxes to an image of the given size."""
    return np.clip(boxes, 0, np.array([width, height, width, height], boxes.dtype))


def scale(boxes: np.ndarray, x_factor: float, y_factor: float) -> np.ndarray:
    """The same boxes in an image stretched by the given factors."""
    return boxes * np.array([x_factor, y_factor, x_factor, y_factor], boxes.dtype)


def mirror_boxes(boxes: np.ndarray, width: float) -> np.ndarray:
    """The same boxes in the image flipped from left to right."""
    return np.column_stack([width - boxes[:, 2], boxes[:, 1], width - boxes[:, 0], boxes[:, 3]])


def encode(regions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """R-CNN's offsets (appendix C) that take each region to its target; `decode` undoes it.

    They are the centre's shift in units of the region's size, then the logarithms of the
    ratios of the widths and of the heights. All boxes must have an area.
    """
    size, target_size = regions[:, 2:] - regions[:, :2], targets[:, 2:] - targets[:, :2]
    shift = (targets[:, :2] + target_size / 2) - (regions[:, :2] + size / 2)
    return np.concatenate([shift / size, np.log(target_size / size)], axis=1)


def decode(regions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Apply offsets of shape (n, 4) to regions; undoes `encode`."""
    size = regions[:, 2:] - regions[:, :2]
    centre = regions[:, :2] + size / 2 + offsets[:, :2] * size
    half = size * np.exp(np.minimum(offsets[:, 2:], MAX_LOG_GROWTH)) / 2
    return np.concatenate([centre - half, centre + half], axis=1)
