"""The training labels most likely to be wrong or missing, in one ranking."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from rcnn.pipeline.boxes import area, pairwise_iou
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.mistakes import MATCH_IOU, Box
from rcnn.pipeline.evaluation.second_opinion import chance_wrong, second_opinion

LISTED = 0.1  # the least suspicion worth a look
LIKELY = 0.5
ERROR_RATE = 0.05  # of labels, assumed where it cannot be estimated
MISSING_RATE = 0.2  # high, since training has taught the detector to doubt unlabelled objects
CLEAR_IOU = 0.3  # a detection under this overlap with every label may be an object of its own
SURE = 0.5  # the score from which a detection can speak against a label
UNSEEN = 0.002  # the score taken for a class that was not detected
WIDTH = 256  # wider vectors are projected to this


@dataclass(frozen=True, slots=True)
class Suspect:
    """A `label` that may be wrong, or else a `detection` that may lack one."""

    image: str
    label: Box | None
    detection: Box | None
    suggestion: str
    suspicion: float  # a rough probability

    @property
    def kind(self) -> str:
        return "wrong" if self.label else "missing"

    @property
    def box(self) -> Box:
        return next(box for box in (self.label, self.detection) if box)


@dataclass(frozen=True)
class Evidence:
    """What is known of one labelled image. Boxes are in pixels.

    Attributes:
        detections: with probabilities for scores.
        vectors: one row for each of the `regions`, or None if the method keeps none.
    """

    image: str
    objects: Objects
    detections: Detections
    regions: np.ndarray
    vectors: np.ndarray | None


@dataclass(frozen=True)
class Review:
    """The suspects, likeliest first, from the `images` that could be checked."""

    suspects: list[Suspect]
    images: int

    def likely(self) -> list[Suspect]:
        return [suspect for suspect in self.suspects if suspect.suspicion >= LIKELY]


def review_labels(evidence: Iterable[Evidence], classes: list[str]) -> Review:
    """Check images one at a time, keeping half a kilobyte of each object's looks.

    Difficult objects are not doubted, since nothing learns from them.
    """
    suspects: list[Suspect] = []
    described: list[tuple[str, Objects]] = []
    vectors, count = [], 0
    for each in evidence:
        count += 1
        suspects += _unlabelled(each, classes)
        objects = each.objects[~each.objects.difficult]
        if each.vectors is None:
            suspects += _contradicted(each, objects, classes)
        elif len(objects) and len(each.regions):
            overlaps = pairwise_iou(objects.boxes, each.regions)
            fitted = overlaps.max(axis=1) >= MATCH_IOU
            vectors.append(_narrow(each.vectors[overlaps.argmax(axis=1)[fitted]]))
            described.append((each.image, objects[fitted]))
    if described:
        suspects += _odd_ones_out(described, np.concatenate(vectors), classes)
    listed = [suspect for suspect in suspects if suspect.suspicion >= LISTED]
    return Review(sorted(listed, key=lambda suspect: -suspect.suspicion), count)


def _odd_ones_out(
    described: list[tuple[str, Objects]], vectors: np.ndarray, classes: list[str]
) -> Iterator[Suspect]:
    labels = np.concatenate([objects.labels for _, objects in described])
    places = ((image, edges) for image, objects in described for edges in objects.boxes)
    opinions = zip(places, labels, *second_opinion(vectors, labels), strict=True)
    for (image, edges), label, chance, other in opinions:
        if chance >= LISTED:
            box = Box(classes[label], tuple(edges.tolist()))
            yield Suspect(image, box, None, classes[other], float(chance))


def _contradicted(each: Evidence, objects: Objects, classes: list[str]) -> Iterator[Suspect]:
    """Labels on which the detector, which never saw this image, is sure of another class."""
    found = each.detections
    scores = found.scores * (pairwise_iou(objects.boxes, found.boxes) >= MATCH_IOU)
    for edges, label, row in zip(objects.boxes.tolist(), objects.labels, scores, strict=True):
        is_own = found.labels == classes[label]
        own, rivals = row[is_own].max(initial=UNSEEN), row * ~is_own
        if (rival := rivals.max(initial=0)) >= SURE:
            chance = float(chance_wrong(own / (own + rival), len(classes), ERROR_RATE))
            box, other = Box(classes[label], tuple(edges)), str(found.labels[rivals.argmax()])
            yield Suspect(each.image, box, None, other, chance)


def _unlabelled(each: Evidence, classes: list[str]) -> Iterator[Suspect]:
    """Sure detections that are clear of all labels, and no part or group of their own class."""
    objects, found = each.objects, each.detections
    # Either the detection is wrong, or it is right and the label was left out.
    chances = found.scores * MISSING_RATE / (found.scores * MISSING_RATE + 1 - found.scores)
    found, chances = found[chances >= LISTED], chances[chances >= LISTED]
    overlaps = pairwise_iou(found.boxes, objects.boxes)
    areas = area(found.boxes)[:, None], area(objects.boxes)
    nested = overlaps / (1 + overlaps) * np.add(*areas) >= np.minimum(*areas) / 2
    nested &= found.labels[:, None] == np.array([classes[label] for label in objects.labels], str)
    for row in np.flatnonzero(~((overlaps >= CLEAR_IOU) | nested).any(axis=1)):
        box = Box(
            str(found.labels[row]), tuple(found.boxes[row].tolist()), float(found.scores[row])
        )
        yield Suspect(each.image, None, box, box.name, float(chances[row]))


def _narrow(vectors: np.ndarray) -> np.ndarray:
    if vectors.shape[1] > WIDTH:
        vectors = vectors @ _projection(vectors.shape[1])
    return vectors.astype(np.float16)


@cache
def _projection(width: int) -> np.ndarray:
    """A random projection, which keeps angles roughly and cannot overflow float16."""
    return np.random.default_rng(0).choice([-1, 1], (width, WIDTH)).astype(np.float32) / width
