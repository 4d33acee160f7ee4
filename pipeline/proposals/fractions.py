"""Proposals as the detector uses them: as fractions of the image's sides."""

import numpy as np

from rcnn.pipeline.boxes import scale
from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.proposals.modes import MODES
from rcnn.pipeline.proposals.opencv import opencv_search
from rcnn.pipeline.proposals.selective_search import selective_search


def search(photo: Photo, source: str, mode: str, max_boxes: int, seed: int) -> np.ndarray:
    """The boxes of our Selective Search, or of OpenCV's if `source` is "opencv"."""
    if source == "opencv":  # any overhang is less than one of the pixels that it sees
        return opencv_search(photo.reduced().pixels, mode, max_boxes, seed)
    width, height = photo.size
    return scale(search_in_pixels(photo, mode, max_boxes, seed), 1 / width, 1 / height)


def search_in_pixels(photo: Photo, mode: str, max_boxes: int, seed: int) -> np.ndarray:
    """`selective_search` on no more pixels than it needs, with boxes in the image's own."""
    reduced = photo.reduced(MODES[mode][0].pixels)
    boxes = selective_search(reduced.pixels, mode=mode, max_boxes=max_boxes, seed=seed)
    return reduced.to_image(boxes)
