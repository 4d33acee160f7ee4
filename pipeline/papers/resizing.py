"""What the convolutions see: a scaled image, or regions warped to a square."""

import cv2
import numpy as np

from rcnn.pipeline.boxes import area, scale
from rcnn.pipeline.papers.backbones import MEAN

MIN_SIDE = 32  # a smaller image would leave some backbones no map
IDEAL_AREA = 224**2  # the size at which the backbones were pretrained


def scaled_size(width: int, height: int, short_side: int, max_side: int) -> tuple[int, int]:
    """The size with that short side, or smaller if the long side would pass `max_side`."""
    zoom = min(short_side / min(width, height), max_side / max(width, height))
    return max(MIN_SIDE, round(width * zoom)), max(MIN_SIDE, round(height * zoom))


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bilinear, as in the papers, unless that would skip pixels."""
    skips = 2 * size[0] < image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if skips else cv2.INTER_LINEAR)


def best_scales(regions: np.ndarray, sizes: list[tuple[int, int]]) -> np.ndarray:
    """For each region, given as fractions, the size at which its area is nearest the ideal."""
    return np.abs(np.outer(area(regions), np.prod(sizes, axis=1)) - IDEAL_AREA).argmin(axis=1)


def warp(image: np.ndarray, regions: np.ndarray, size: int, context: int) -> np.ndarray:
    """Each region, given as fractions, stretched to shape (n, size, size, 3).

    The region fills all but `context` pixels on each side, which show its surroundings. Whatever
    lies outside the image has the mean colour.
    """
    boxes = scale(regions.astype(float), image.shape[1], image.shape[0])
    steps = (boxes[:, 2:] - boxes[:, :2]) / (size - 2 * context)  # image pixels per warped pixel
    firsts = boxes[:, :2] + steps * (0.5 - context) - 0.5  # OpenCV counts from pixel centres
    warped = np.empty((len(boxes), size, size, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for out, (across, down), (x, y) in zip(warped, steps, firsts, strict=True):
        matrix = np.array([[across, 0, x], [0, down, y]])
        cv2.warpAffine(image, matrix, (size, size), out, flags, cv2.BORDER_CONSTANT, MEAN)
    return warped
