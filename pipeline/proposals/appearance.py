"""Colour spaces, and the colour and texture histograms of segments."""

import cv2
import numpy as np
from numba import njit

from rcnn.pipeline.proposals.segmentation import Segments

BINS = 32  # for each channel's colour, and for each channel's texture
# Texture is the gradient, in one of eight directions and of four strengths. These lengths, in
# grey levels across two pixels, start the upper three.
FAINT, CLEAR, SHARP = 2, 6, 16

CONVERSIONS = {
    "hsv": cv2.COLOR_RGB2HSV_FULL,
    "hue": cv2.COLOR_RGB2HSV_FULL,
    "lab": cv2.COLOR_RGB2Lab,
}
OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [1.5, -1.5, 0, 128], [0.75, 0.75, -1.5, 128]])


def colour_planes(image: np.ndarray, space: str) -> np.ndarray:
    """An RGB image in another colour space, (3, height, width) uint8.

    The spaces are "hsv", "lab", "rgi" (intensity, and the shares of red and of green),
    "opponent" (intensity, red against green, yellow against blue) and "hue" (in every plane).
    """
    if space == "rgi":
        red, green, blue = cv2.split(image.astype(np.uint16) + 1)  # black gets even shares
        total = red + green + blue
        shares = [cv2.divide(part, total, scale=255, dtype=cv2.CV_8U) for part in (red, green)]
        return np.stack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), *shares])
    if space == "opponent":
        return np.stack(cv2.split(cv2.transform(image, OPPONENT)))
    planes = cv2.split(cv2.cvtColor(image, CONVERSIONS[space]))
    return np.stack([planes[0]] * 3 if space == "hue" else planes)


def pixel_bins(planes: np.ndarray) -> np.ndarray:
    """Each pixel's three colour bins and three texture bins, (6, height * width) uint8."""
    bins = np.empty((6, *planes.shape[1:]), np.uint8)
    np.floor_divide(planes, 256 // BINS, out=bins[:3])
    for plane, out in zip(planes, bins[3:], strict=True):
        _texture(cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_REPLICATE), out)
    return bins.reshape(6, -1)


def histograms(bins: np.ndarray, segments: Segments) -> np.ndarray:
    """Counts of pixels, (n_segments, 6 * BINS) int32: colour, and then texture."""
    counts = np.zeros((len(segments.sizes), 6, BINS), np.int32)
    _count(bins, segments.labels.ravel(), counts)
    return counts.reshape(len(counts), -1)


@njit(nogil=True, cache=True)
def _texture(padded: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            dx = np.float32(padded[y + 1, x + 2]) - np.float32(padded[y + 1, x])
            dy = np.float32(padded[y + 2, x + 1]) - np.float32(padded[y, x + 1])
            # Turned by 22.6 degrees, level and upright edges lie in the middle of an octant.
            u = np.float32(12) * dx + np.float32(5) * dy
            v = np.float32(12) * dy - np.float32(5) * dx
            square = np.int32(dx * dx + dy * dy)
            strength = (square >= FAINT**2) + (square >= CLEAR**2) + (square >= SHARP**2)
            out[y, x] = 8 * strength + 4 * (u < 0) + 2 * (v < 0) + (abs(u) < abs(v))


@njit(nogil=True, cache=True)
def _count(bins: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    for p in range(len(labels)):
        label = labels[p]
        for channel in range(6):
            counts[label, channel, bins[channel, p]] += 1
