"""A backbone's output for one image, in the form that is cached."""

from dataclasses import dataclass

import numpy as np

TAPS = 3  # blocks of the backbone that a map holds, shallowest first, side by side
MAX_CODE = 127  # stands for a channel's largest magnitude
MIN_RANGE = 1e-6  # which is taken to be at least this
DETAIL = 4  # pixels kept along each side of a cell


@dataclass(frozen=True)
class FeatureMap:
    """One byte per value: channel c of a cell is `codes[y, x, c] * steps[c]`.

    It depends on nothing but the image and the backbone. The grid covers the whole image.
    """

    codes: np.ndarray  # (rows, columns, channels) int8
    steps: np.ndarray  # (channels,) float32
    pixels: np.ndarray  # (DETAIL * rows, DETAIL * columns, 3) uint8: the image itself, small
