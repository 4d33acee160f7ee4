"""Which unlabelled images would teach a detector most.

A class's AP grows roughly as the logarithm of its examples. So images are picked one by one for
what they add to the sum of those logarithms: many objects, of scarce classes, about which the
detector is unsure. An image is worth less the more it looks like one already picked.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.detections import Detections

KNOWN_WORTH = 0.25  # of an object that is found with certainty, against one that is missed
PRIOR_EXAMPLES = 2
UNKNOWN_OBJECTS = 0.02  # that any image may hold, so that an empty-looking one can be picked
THUMBNAIL = 8, 8
LIKENESS = 0.5, 0.95  # between these cosines, an image's worth falls to MIN_FRESHNESS
COPIES = 0.98  # the correlation of thumbnails from which images are near-duplicates
MIN_FRESHNESS = 1e-6


class Glimpse(NamedTuple):
    """What is kept of an image."""

    lessons: dict[str, float]  # by class: the objects expected, weighted by how much they teach
    looks: list[np.ndarray]  # vectors that are close for images alike; first a thumbnail


class Suggestion(NamedTuple):
    place: int  # among the glimpses
    worth: float
    classes: list[str]  # that it adds most to


def glimpse(pixels: np.ndarray, described: Arrays, found: Detections) -> Glimpse:
    worth = found.scores * (1 - (1 - KNOWN_WORTH) * found.scores)
    names = np.unique(found.labels).tolist()
    thumbnail = Image.fromarray(pixels).resize(THUMBNAIL, Image.Resampling.BOX)
    looks = [np.asarray(thumbnail, np.float32).ravel()]
    if "vectors" in described:
        vectors = described["vectors"]
        looks.append(vectors.sum(axis=0, dtype=np.float32) / max(1, len(vectors)))
    return Glimpse({name: float(worth[found.labels == name].sum()) for name in names}, looks)


def suggest(glimpses: Sequence[Glimpse], examples: Mapping[str, int]) -> Iterator[Suggestion]:
    """Every image, best first. `examples` has the training images of each class."""
    if not glimpses:
        return
    classes, known = list(examples), np.array(list(examples.values()), float) + PRIOR_EXAMPLES
    expected = np.array([[seen.lessons.get(name, 0) for name in classes] for seen in glimpses])
    # Objects in one image are much alike, so each further one adds less.
    added = np.log1p(expected / KNOWN_WORTH) + UNKNOWN_OBJECTS / len(classes)
    kinds = zip(*(seen.looks for seen in glimpses), strict=True)
    looks = _unit(np.hstack([_unit(kind - kind.mean(axis=0)) for kind in map(np.array, kinds)]))
    # Where most images are one scene, the mean is that scene, and `looks` holds only noise.
    thumbnails = _unit(np.array([seen.looks[0] - seen.looks[0].mean() for seen in glimpses]))
    freshness = np.ones(len(glimpses))
    for _ in glimpses:
        worths = added @ (1 / known) * freshness
        best = int(worths.argmax())
        gains = added[best] / known
        most = [
            classes[i] for i in np.argsort(-gains, kind="stable")[:3] if expected[best, i] > 0.05
        ]
        yield Suggestion(best, float(worths[best]), most)
        known += added[best]
        fresh = np.interp(looks @ looks[best], LIKENESS, (1, MIN_FRESHNESS))
        fresh[thumbnails @ thumbnails[best] > COPIES] = MIN_FRESHNESS
        freshness = np.minimum(freshness, fresh)
        freshness[best] = -1


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
