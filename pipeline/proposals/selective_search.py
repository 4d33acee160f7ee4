"""Selective Search (Uijlings et al. 2013): boxes that may hold an object, from pixels alone."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from rcnn.pipeline.boxes import area, clip, scale
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.proposals.appearance import colour_planes, histograms, pixel_bins
from rcnn.pipeline.proposals.grouping import Hierarchy, group
from rcnn.pipeline.proposals.modes import FLOORS, MODES, View
from rcnn.pipeline.proposals.ranking import rank
from rcnn.pipeline.proposals.segmentation import pixel_graph, segment

# Labelled boxes tend to be a little looser than segments, so each side moves out by this share
# of the image's sqrt(width * height), rounded down: 2 pixels at 500 x 375.
MARGIN = 1 / 200


def selective_search(
    image: np.ndarray, *, mode: str = "fast", max_boxes: int = 2000, seed: int = 0
) -> np.ndarray:
    """Boxes that may hold an object, best first.

    The result depends on the arguments alone. The kernels use one core and release the GIL, so
    threads can work on several images at once.

    Args:
        image: (height, width, 3) uint8, RGB, of any size and shape.
        mode: "single", "fast" or "quality"; each is slower and more thorough than the last.
        max_boxes: the most to return; a plain image gives fewer. A lower limit gives a prefix.
        seed: of the random part of the ranking, which reorders boxes of nearly equal merit.

    Returns:
        (n, 4) float32, n >= 1: distinct boxes on whole pixel edges, inside the image.
    """
    _check(image, mode, max_boxes, seed)
    height, width = image.shape[:2]
    found = [_candidates(*item, width, height) for item in _hierarchies(image, MODES[mode])]
    boxes, depths, fills = map(np.concatenate, zip(*found, strict=True))
    margin = int(MARGIN * math.sqrt(width * height)) * np.array([-1, -1, 1, 1])
    boxes = clip(np.floor(boxes + 0.5) + margin, width, height).astype(np.float32)
    return boxes[rank(boxes, depths, fills, max_boxes=max_boxes, floor=FLOORS[mode], seed=seed)]


def _check(image: np.ndarray, mode: str, max_boxes: int, seed: int) -> None:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(
            "image must be uint8 RGB of shape (height, width, 3), with at least one pixel; "
            f"found {image.dtype} of shape {image.shape}."
        )
    if mode not in MODES:
        raise InputError(f"mode must be one of {', '.join(MODES)}; found {mode!r}.")
    if max_boxes < 1:
        raise InputError(f"max_boxes must be 1 or more; found {max_boxes}.")
    if seed < 0:
        raise InputError(f"seed must be 0 or more; found {seed}.")


def _hierarchies(image: np.ndarray, views: list[View]) -> Iterator[tuple[Hierarchy, bool]]:
    """Each hierarchy, and whether it is the first on its segments."""
    pixels = 0
    for view in views:
        if view.pixels != pixels:
            pixels = view.pixels
            image = _shrink(image, pixels)
        planes = colour_planes(image, view.space)
        graph, bins = pixel_graph(planes), pixel_bins(planes)
        for k in view.ks:
            segments = segment(graph, k, view.min_size)
            counts = histograms(bins, segments)
            for i, similarity in enumerate(view.similarities):
                yield group(segments, counts, similarity), i == 0


def _shrink(image: np.ndarray, pixels: int) -> np.ndarray:
    """The image with about `pixels` pixels at most. Only a sliver changes its shape."""
    height, width = image.shape[:2]
    zoom = math.sqrt(pixels / (height * width))
    if zoom >= 1:
        return image
    size = [min(max(1, round(side * zoom)), pixels) for side in (width, height)]
    # Averaging over areas is slower, and needed only where interpolation would skip pixels.
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR)


def _candidates(
    tree: Hierarchy, with_segments: bool, width: int, height: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arguments of `rank` for one hierarchy, in an image of the given size."""
    areas = area(tree.boxes)
    n = len(areas) // 2 + 1
    kept = areas < areas[tree.parents]  # of regions with the same box, the last stands for all
    kept[:n] &= with_segments
    kept[-1] = True
    rows = np.flatnonzero(kept)
    boxes = scale(
        tree.boxes[rows].astype(float), width / tree.boxes[-1, 2], height / tree.boxes[-1, 3]
    )
    return boxes, np.minimum(len(areas) - rows, n), tree.sizes[rows] / areas[rows]
