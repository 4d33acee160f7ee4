"""Selective Search (Uijlings et al. 2013): boxes that may hold an object, from pixels alone."""

import cv2
import numpy as np

from rcnn.pipeline.boxes import clip, scale
from rcnn.pipeline.proposals.appearance import colour_planes, histograms, pixel_bins
from rcnn.pipeline.proposals.grouping import group
from rcnn.pipeline.proposals.segmentation import pixel_graph, segment

MODES = {
    "single": ["hsv"],
    "fast": ["hsv", "lab", "rgi"],
    "quality": ["hsv", "lab", "rgi", "hue", "grey"],
}


def selective_search(
    image: np.ndarray, *, mode: str = "fast", max_boxes: int = 2000, seed: int = 0
) -> np.ndarray:
    """Distinct boxes, (n, 4) float32, best first, for an RGB image of (height, width, 3) uint8."""
    height, width = image.shape[:2]
    zoom = min(1, (50_000 / (height * width)) ** 0.5)
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    small = cv2.GaussianBlur(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (3, 3), 0.5)
    found, ranks = [], []
    generator = np.random.default_rng(seed)
    for space in MODES[mode]:
        planes = colour_planes(small, space)
        segments = segment(pixel_graph(planes), 100, 40)
        counts = histograms(pixel_bins(planes), segments)
        for similarity in "CTSF", "TSF":
            boxes = group(segments, counts, similarity).boxes
            found.append(boxes)
            ranks.append(np.arange(len(boxes), 0, -1) * generator.random(len(boxes)))
    boxes = np.concatenate(found)[np.argsort(np.concatenate(ranks), kind="stable")]
    boxes = boxes[np.sort(np.unique(boxes, axis=0, return_index=True)[1])][:max_boxes]
    boxes = scale(boxes.astype(float), width / size[0], height / size[1])
    return clip(boxes, width, height).astype(np.float32)
