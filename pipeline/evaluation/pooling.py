"""The detections of a whole split as one table, which both kinds of AP start from."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections


class Pool(NamedTuple):
    """Parallel arrays, in the order of the split's images and then of each image's rows."""

    images: np.ndarray  # (n,) indices into the split's images
    labels: np.ndarray  # (n,) indices into the split's classes
    scores: np.ndarray  # (n,) float64
    boxes: np.ndarray  # (n, 4) float64


def pool(truth: Split, detections: Mapping[str, Detections]) -> Pool:
    """Gather detections, leaving out those of an image or a class that `truth` lacks."""
    index = {name: label for label, name in enumerate(truth.classes)}
    nothing = Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, str))
    # The last, empty part gives the columns their shape and type when there is no other.
    parts = [*(detections.get(name, nothing) for name in truth.objects), nothing]
    images = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    labels = np.array([index.get(name, -1) for part in parts for name in part.labels.tolist()], int)
    scores = np.concatenate([part.scores for part in parts])
    boxes = np.concatenate([part.boxes for part in parts])
    known = labels >= 0
    return Pool(images[known], labels[known], scores[known], boxes[known])
