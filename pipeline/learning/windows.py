"""The part of a map that one training step sees. Boxes are in cells."""

from dataclasses import replace

import numpy as np

from rcnn.pipeline.boxes import area, clip
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.resolution import TILE

AIMED_SHARE = 0.5  # of the windows hold a chosen object, since most of an image may be empty
ROOM = 1.4  # such a window's side over the object's, at least
ROUNDING = 16  # of its sides, since each new shape costs a compilation
MAX_SIDE = 128
CHEAP_CELLS = 64**2  # a window that is larger is aimed that much less often
MIN_VISIBLE = 0.5  # an object with less of its area in the window is ignored


def draw_window(
    rows: int, columns: int, objects: Objects, random: np.random.Generator
) -> np.ndarray:
    """A box on whole cells, inside the map. The object aimed at is the first that counts."""
    size, sides, start = np.array([columns, rows]), np.array([TILE, TILE]), None
    aims = objects.boxes[~objects.difficult]
    if len(aims):
        low, high = aims[0].reshape(2, 2)
        grown = np.clip(ROUNDING * np.ceil(ROOM * (high - low) / ROUNDING), TILE, MAX_SIDE)
        if random.random() < AIMED_SHARE * min(1, CHEAP_CELLS / np.minimum(grown, size).prod()):
            sides, start = grown, random.uniform(*np.sort([high - grown, low], axis=0))
    if start is None:
        start = random.uniform(-sides / 2, size - sides / 2)  # the map's edges get their share
    sides = np.minimum(sides, size)
    start = np.clip(start.round(), 0, size - sides)
    return np.concatenate([start, start + sides]).astype(int)


def draw_trim(rows: int, columns: int, random: np.random.Generator) -> np.ndarray:
    """A box that lacks under a fifth of each side, and has one of few shapes.

    torch keeps kernels for each shape, in each process, so memory would grow with the images.
    """
    size = np.array([columns, rows])
    spare = size % 2 ** np.log2(np.maximum(size / 5, 1)).astype(int)
    start = spare * random.integers(2, size=2)  # so that each border is seen half of the time
    return np.concatenate([start, start + size - spare])


def boxes_within(boxes: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The boxes from the window's corner, cut to it; those outside have no area."""
    return clip(boxes - np.tile(window[:2], 2).astype(boxes.dtype), *(window[2:] - window[:2]))


def objects_within(objects: Objects, window: np.ndarray) -> Objects:
    boxes = boxes_within(objects.boxes, window)
    is_cut = area(boxes) < MIN_VISIBLE * area(objects.boxes)
    return replace(objects, boxes=boxes, difficult=objects.difficult | is_cut)[area(boxes) > 0]
