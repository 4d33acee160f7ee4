"""The training images, in an order that does not depend on their names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import pairwise_iou, scale
from rcnn.pipeline.data.labels import Objects, Split
from rcnn.pipeline.data.records import ImageRecord

NORM_IMAGES = 200  # as in R-CNN; sorted by their hashes, the first are a fair draw
MAX_PAIRS = 2**22  # overlaps computed at once


@dataclass(frozen=True)
class Example:
    """One image's objects, with boxes as fractions of its width and height."""

    name: str
    sha256: str
    objects: Objects


def examples(records: Iterable[ImageRecord], split: Split) -> list[Example]:
    """The split's images, sorted by content. `records` may hold other images too."""
    found = []
    for record in sorted(records, key=lambda record: (record.sha256, record.name)):
        if (objects := split.objects.get(record.name)) is not None:
            boxes = scale(objects.boxes, 1 / record.width, 1 / record.height)
            found.append(Example(record.name, record.sha256, replace(objects, boxes=boxes)))
    return found


def feature_scale(
    examples: Sequence[Example], features: Mapping[str, Arrays], norm: float | None
) -> float:
    """The factor that gives the regions' vectors a mean length of `norm`; 1 for None."""
    if norm is None:
        return 1.0
    sample = (features[example.sha256]["vectors"] for example in examples[:NORM_IMAGES])
    lengths = np.concatenate([np.linalg.norm(v.astype(np.float32), axis=1) for v in sample])
    return norm / float(lengths.mean()) if lengths.any() else 1.0


def best_match(regions: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's highest IoU with one of the boxes, and which box; with no boxes, zeros."""
    overlaps, matches = np.zeros(len(regions), np.float32), np.zeros(len(regions), int)
    rows = max(1, MAX_PAIRS // max(1, len(boxes)))
    for start in range(0, len(regions) if len(boxes) else 0, rows):
        iou = pairwise_iou(regions[start : start + rows], boxes)
        overlaps[start : start + rows], matches[start : start + rows] = iou.max(1), iou.argmax(1)
    return overlaps, matches


def class_overlaps(regions: np.ndarray, objects: Objects, classes: range) -> np.ndarray:
    """Each region's highest IoU with an object of each class, shape (n_regions, n_classes)."""
    overlaps = np.zeros((len(regions), len(classes)), np.float32)
    for label in set(objects.labels.tolist()).intersection(classes):
        boxes = objects.boxes[objects.labels == label]
        overlaps[:, label - classes.start] = best_match(regions, boxes)[0]
    return overlaps
