"""Going on from an earlier model's network, instead of training a new one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.detection.model import TAUGHT, Model
from rcnn.pipeline.detection.rules import BackboneIdentity
from rcnn.pipeline.fingerprint import digest
from rcnn.pipeline.learning.examples import Example

MARK_DIGITS = 15  # of a hash; they fit an int64
# Shares of the usual steps and learning rate, with no news; both grow with `Start.novelty`.
LEAST_STEPS, LEAST_RATE = 0.1, 0.05
NEW_CLASS = 0.1  # the novelty that a new class adds
MIN_STEPS = 40
NEWS_SHOWINGS = 6  # of each image that is news, unless that would crowd out the others
MAX_NEWS_SHARE = 0.5  # of all showings


@dataclass(frozen=True)
class Start:
    """An earlier network, and which of the examples are news to it."""

    weights: Arrays
    rows: list[int | None]  # each class's in its last layer, if it has one
    is_news: np.ndarray  # (examples,) bool
    taught: np.ndarray  # see `marks`

    @property
    def novelty(self) -> float:
        return float(self.is_news.mean()) + NEW_CLASS * (None in self.rows)

    def steps(self, usual: int) -> int:
        return min(usual, max(MIN_STEPS, round(usual * (LEAST_STEPS + 2 * self.novelty))))

    def rate(self, usual: float) -> float:
        return usual * min(1, LEAST_RATE + 4 * self.novelty)

    def schedule(self, shown: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """`count` examples to show, from the usual epoch's: the news often, and others between."""
        news = random.permutation(shown[self.is_news[shown]])
        often = np.resize(news, min(NEWS_SHOWINGS * len(news), int(MAX_NEWS_SHARE * count)))
        return np.concatenate([often, np.resize(random.permutation(shown), count - len(often))])

    def whitening(self) -> Arrays:
        """Its weights, with no prefix."""
        parts = ((name.partition("."), value) for name, value in self.weights.items())
        return {rest: value for (owner, _, rest), value in parts if owner == "whitening"}

    def network(self, untrained: Arrays) -> Arrays:
        """`untrained`, with all that the earlier network has learned; neither has a prefix."""
        weights = {name: self.weights[f"network.{name}"] for name in untrained}
        for name in "classify.weight", "classify.bias":
            pairs = zip(self.rows, untrained[name], strict=True)
            weights[name] = np.stack([new if i is None else weights[name][i] for i, new in pairs])
        return weights


def marks(examples: Sequence[Example], classes: list[str]) -> np.ndarray:
    """A short hash of each image and one of its labels, shape (n, 2)."""

    def labels(example: Example) -> str:
        objects = example.objects
        return digest(objects.boxes, [classes[i] for i in objects.labels], objects.difficult)

    return np.array([[_short(e.sha256), _short(labels(e))] for e in examples], np.int64)


def taught(examples: Sequence[Example], classes: list[str], start: Start | None) -> Arrays:
    """What a model records: the examples' marks, and those of the start's other images."""
    record = marks(examples, classes)
    if start:
        record = np.vstack([record, start.taught[~np.isin(start.taught[:, 0], record[:, 0])]])
    return {TAUGHT: np.unique(record, axis=0)}


def has_seen(arrays: Arrays, hashes: Iterable[str]) -> np.ndarray:
    """For each image, whether a model's arrays record it."""
    return np.isin(list(map(_short, hashes)), arrays[TAUGHT][:, 0] if TAUGHT in arrays else [])


def obstacle(model: Model, backbone: BackboneIdentity, tested: Collection[str]) -> str | None:
    """Why training cannot go on from a model; `tested` are the hashes of the test images."""
    if TAUGHT not in model.arrays:
        return "does not record its training images"
    if model.description.backbone != backbone:
        return "has another backbone or resolution"
    if has_seen(model.arrays, tested).any():
        return "was trained on images that are now tested on"
    return None


def start_from(model: Model, examples: Sequence[Example], classes: list[str]) -> Start:
    known = {name: row for row, name in enumerate(model.description.classes)}
    taught = set(map(tuple, model.arrays[TAUGHT].tolist()))
    is_news = [tuple(mark) not in taught for mark in marks(examples, classes).tolist()]
    rows = list(map(known.get, classes))
    return Start(model.network_weights(), rows, np.array(is_news), model.arrays[TAUGHT])


def _short(hexadecimal: str) -> int:
    return int(hexadecimal[:MARK_DIGITS], 16)
