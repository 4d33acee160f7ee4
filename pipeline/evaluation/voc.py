"""Average precision by the rules of the PASCAL VOC devkit (Everingham et al. 2010, section 4.2).

VOC has no crowds. Here, as in COCO, a wrong detection that lies within one is ignored.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rcnn.pipeline.boxes import area, pairwise_iou
from rcnn.pipeline.data.labels import Objects, Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.pooling import pool

# What a detection is matched with, where that is not a countable object.
BACKGROUND = -1
IGNORED = -2


@dataclass(frozen=True)
class Curve:
    """One class's precision against recall.

    Attributes:
        precision: (n_found,); element k is the best precision with more than k objects found.
        objects: the number of countable objects, at least 1.
    """

    precision: np.ndarray
    objects: int

    def area(self) -> float:
        """The area under the curve: AP as VOC has defined it since 2010."""
        return float(self.precision.sum() / self.objects)

    def sample(self, points: int) -> np.ndarray:
        """The precision at evenly spaced recalls from 0 to 1; 0 where one is never reached."""
        # Whole numbers, since in floats a recall of 3/10 falls short of 3 * 0.1.
        needed = -(-np.arange(points) * self.objects // (points - 1))
        return np.append(self.precision, 0)[np.clip(needed - 1, 0, len(self.precision))]

    def eleven_point(self) -> float:
        """The mean precision at recalls 0, 0.1, ..., 1: AP as VOC 2007 defined it."""
        return float(self.sample(11).mean())


@dataclass(frozen=True)
class Judged:
    """The detections that count, class by class and surest first, as parallel arrays."""

    images: np.ndarray  # indices into the split's images
    labels: np.ndarray  # indices into its classes
    scores: np.ndarray
    boxes: np.ndarray
    matches: np.ndarray  # the object, numbered through the whole split, or BACKGROUND
    hits: np.ndarray  # whether it is the first to claim that object
    objects: np.ndarray  # (n_classes,): how many there are to find


def class_curves(
    truth: Split, detections: Mapping[str, Detections], iou: float = 0.5
) -> dict[str, Curve]:
    """The curve of each class that has a countable object, in the order of `truth.classes`."""
    found = judge(truth, detections, iou)
    by_class = np.split(found.hits, np.searchsorted(found.labels, range(1, len(truth.classes))))
    return {
        name: _curve(by_class[label], int(found.objects[label]))
        for label, name in enumerate(truth.classes)
        if found.objects[label]
    }


def judge(truth: Split, detections: Mapping[str, Detections], iou: float = 0.5) -> Judged:
    """Which detections are right. Those on difficult objects are left out.

    An overlap equal to `iou` is a match. Equal scores keep the order of the images in `truth`,
    then that of the rows.
    """
    found = pool(truth, detections)
    matches = np.empty(len(found.labels), int)  # objects are numbered through the whole split
    counts = np.zeros(len(truth.classes), int)
    starts = np.searchsorted(found.images, np.arange(len(truth.objects) + 1))
    first_object = 0
    for image, objects in enumerate(truth.objects.values()):
        rows = slice(starts[image], starts[image + 1])
        match = _match(found.boxes[rows], found.labels[rows], objects, iou)
        matches[rows] = np.where(match >= 0, match + first_object, match)
        first_object += len(objects)
        np.add.at(counts, objects.labels[~objects.difficult], 1)

    order = np.lexsort((-found.scores, found.labels))
    order = order[matches[order] != IGNORED]
    # An object goes to the first detection that claims it; later ones get no second choice.
    claimed, first_claim = np.unique(matches[order], return_index=True)
    hits = np.zeros(len(order), bool)
    hits[first_claim[claimed >= 0]] = True
    images, labels, scores, boxes = (column[order] for column in found)
    return Judged(images, labels, scores, boxes, matches[order], hits, counts)


def _match(boxes: np.ndarray, labels: np.ndarray, objects: Objects, iou: float) -> np.ndarray:
    """For each detection of an image: the index of its object, BACKGROUND or IGNORED."""
    if not len(boxes) or not len(objects):
        return np.full(len(boxes), BACKGROUND)
    targets = objects.boxes.astype(np.float64)
    overlaps = pairwise_iou(boxes, targets) * (labels[:, None] == objects.labels)
    best = overlaps.argmax(axis=1)
    match = np.where(objects.difficult[best], IGNORED, best)
    match[overlaps.max(axis=1) < iou] = BACKGROUND
    if objects.crowd.any():
        own, crowds = area(boxes)[:, None], overlaps[:, objects.crowd]
        shared = crowds / (1 + crowds) * (own + area(targets[objects.crowd]))
        within = ((crowds > 0) & (shared >= iou * own)).any(axis=1)
        match[within & (match == BACKGROUND)] = IGNORED
    return match


def _curve(hits: np.ndarray, objects: int) -> Curve:
    """The curve of ranked detections, of which `hits` marks the right ones."""
    ranks = np.flatnonzero(hits) + 1
    precision = np.arange(1, len(ranks) + 1) / ranks
    return Curve(np.maximum.accumulate(precision[::-1])[::-1], objects)
