"""Selective Search as the detector uses it."""

import numpy as np

from rcnn.pipeline.boxes import scale
from rcnn.pipeline.proposals.selective_search import selective_search


def search(image: np.ndarray, mode: str, max_boxes: int, seed: int) -> np.ndarray:
    """`selective_search`, with boxes as fractions of the image's sides."""
    boxes = selective_search(image, mode=mode, max_boxes=max_boxes, seed=seed)
    return scale(boxes, 1 / image.shape[1], 1 / image.shape[0])
