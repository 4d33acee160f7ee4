"""Colour spaces, and the colour and texture histograms of segments."""

import cv2
import numpy as np
from numba import njit

from rcnn.pipeline.proposals.segmentation import Segments

BINS = 32  # for each channel's colour, and for each channel's texture
MAX_SLOPE = 31  # a steeper difference across a pixel counts as this one
SLOPE_EDGES = (2, 6, 16)  # four strengths of gradient, in each of eight directions


def _texture_bins() -> np.ndarray:
    """The bin of each gradient, indexed by (dy + MAX_SLOPE, dx + MAX_SLOPE)."""
    dy, dx = np.mgrid[-MAX_SLOPE : MAX_SLOPE + 1, -MAX_SLOPE : MAX_SLOPE + 1]
    direction = np.rint(np.arctan2(dy, dx) / (np.pi / 4)).astype(int) % 8
    strength = np.digitize(dx**2 + dy**2, np.square(SLOPE_EDGES))
    return (8 * strength + direction).astype(np.uint8)


TEXTURE_BINS = _texture_bins()


def colour_planes(image: np.ndarray, space: str) -> np.ndarray:
    """An RGB image in one of the paper's colour spaces, (3, height, width) uint8."""
    if space in ("hsv", "hue"):
        planes = list(cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)))
    elif space == "lab":
        planes = list(cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)))
    elif space == "rgb":
        planes = list(cv2.split(image))
    else:
        planes = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)]
    if space == "rgi":
        red, green, blue = cv2.split(image.astype(np.uint16) + 1)
        total = red + green + blue
        planes += [cv2.divide(c, total, scale=255, dtype=cv2.CV_8U) for c in (red, green)]
    return np.stack(planes[:1] * 3 if space in ("hue", "grey") else planes)


def pixel_bins(planes: np.ndarray) -> np.ndarray:
    """Each pixel's three colour bins and three texture bins, (6, height * width) uint8."""
    bins = np.empty((6, *planes.shape[1:]), np.uint8)
    np.floor_divide(planes, 256 // BINS, out=bins[:3])
    for plane, out in zip(planes, bins[3:], strict=True):
        _texture(cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_REPLICATE), TEXTURE_BINS, out)
    return bins.reshape(6, -1)


def histograms(bins: np.ndarray, segments: Segments) -> np.ndarray:
    """Counts of pixels, (n_segments, 6 * BINS) int32: colour, and then texture."""
    counts = np.zeros((len(segments.sizes), 6, BINS), np.int32)
    _count(bins, segments.labels.ravel(), counts)
    return counts.reshape(len(counts), -1)


@njit(nogil=True, cache=True)
def _texture(padded: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            dx = np.int32(padded[y + 1, x + 2]) - np.int32(padded[y + 1, x])
            dy = np.int32(padded[y + 2, x + 1]) - np.int32(padded[y, x + 1])
            row = np.uint32(min(max(dy, -MAX_SLOPE), MAX_SLOPE) + MAX_SLOPE)
            column = np.uint32(min(max(dx, -MAX_SLOPE), MAX_SLOPE) + MAX_SLOPE)
            out[y, x] = table[row, column]


@njit(nogil=True, cache=True)
def _count(bins: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    for p in range(len(labels)):
        label = labels[p]
        for channel in range(6):
            counts[label, channel, bins[channel, p]] += 1
