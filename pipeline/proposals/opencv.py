"""OpenCV's Selective Search, for comparison with ours."""

from collections.abc import Callable

import cv2
import numpy as np

from rcnn.pipeline.boxes import scale

LONG_SIDE = 500  # larger images are shrunk, as R-CNN does
MAX_ASPECT = 2  # it fails on longer images, so those are squeezed
MIN_SIDE = 32


def opencv_search(image: np.ndarray, mode: str, max_boxes: int, seed: int) -> np.ndarray:
    """Boxes as fractions of the image's sides, in a seeded random order.

    OpenCV's own order comes from the C library's `rand`, so it depends on earlier calls.
    """
    sides = np.array(image.shape[1::-1]) * min(1, LONG_SIDE / max(image.shape[:2]))
    width, height = np.maximum(sides, max(MIN_SIDE, sides.max() / MAX_ASPECT)).round().astype(int)
    finder = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    finder.setBaseImage(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))
    switches: dict[str, Callable[[], None]] = {
        "single": finder.switchToSingleStrategy,
        "fast": finder.switchToSelectiveSearchFast,
        "quality": finder.switchToSelectiveSearchQuality,
    }
    switches[mode]()
    boxes = np.unique(finder.process(), axis=0).astype(np.float32)
    boxes[:, 2:] += boxes[:, :2]
    boxes = np.random.default_rng(seed).permutation(boxes)[:max_boxes]
    return scale(boxes, 1 / int(width), 1 / int(height))
