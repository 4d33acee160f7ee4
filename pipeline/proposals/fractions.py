"""Proposals as the detector uses them: as fractions of the image's sides."""

import numpy as np

from rcnn.pipeline.boxes import scale
from rcnn.pipeline.proposals.opencv import opencv_search
from rcnn.pipeline.proposals.selective_search import selective_search


def search(image: np.ndarray, source: str, mode: str, max_boxes: int, seed: int) -> np.ndarray:
    """The boxes of our Selective Search, or of OpenCV's if `source` is "opencv"."""
    if source == "opencv":
        return opencv_search(image, mode, max_boxes, seed)
    boxes = selective_search(image, mode=mode, max_boxes=max_boxes, seed=seed)
    return scale(boxes, 1 / image.shape[1], 1 / image.shape[0])
