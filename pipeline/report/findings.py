"""The figures that the page shows and that its advice is drawn from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.bootstrap import class_key, resampled
from rcnn.pipeline.evaluation.mistakes import Outcomes, outcomes
from rcnn.pipeline.evaluation.operating import Point
from rcnn.pipeline.evaluation.sizes import Band, by_size
from rcnn.pipeline.evaluation.suspects import Review
from rcnn.pipeline.evaluation.voc import Curve, class_curves

DRAWS = 400
SEED = 0
CONFIDENCE = 0.95
MIN_IMAGES = 5  # with objects; resamples of fewer say nothing of the spread

Interval = tuple[float, float]


class LearningPoint(TypedDict):
    """What a model scores when trained on a part of the images."""

    images: int
    boxes: int
    mAP50: float
    AP: float


@dataclass(frozen=True)
class ClassResult:
    name: str
    taught: int  # its objects in the images trained on
    curve: Curve
    interval: Interval | None  # of its AP50
    point: Point


@dataclass(frozen=True)
class Findings:
    """A run's results. Mappings are keyed by image name.

    Attributes:
        metrics: the content of `metrics.json`.
        quality: the setting, or None if the method has no use for it.
        calibration_images: how many the thresholds were fitted on.
        losses: `step`, `rpn` and `head`; they may be empty or absent.
        learning_curve: in any order; it is drawn from two points up.
    """

    metrics: Mapping[str, Any]
    quality: str | None
    records: Mapping[str, ImageRecord]
    train: Split
    truth: Split
    detections: Mapping[str, Detections]
    proposals: Mapping[str, np.ndarray]
    calibration_images: int
    losses: Arrays
    review: Review
    learning_curve: Sequence[LearningPoint] = ()

    @cached_property
    def thresholds(self) -> dict[str, float]:
        return {name: point["threshold"] for name, point in self.metrics["thresholds"].items()}

    @cached_property
    def outcomes(self) -> Outcomes:
        return outcomes(self.truth, self.detections, self.thresholds, self.proposals)

    @cached_property
    def fates(self) -> Counter[str]:
        """The number of test objects of each kind."""
        return Counter(outcome.kind for outcome in self.outcomes.objects)

    @cached_property
    def alarms(self) -> Counter[str]:
        """The number of false alarms of each kind."""
        return Counter(outcome.kind for outcome in self.outcomes.false_alarms)

    @cached_property
    def sizes(self) -> list[Band]:
        return by_size(self.outcomes, self.records)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Percentile intervals by the keys of `resampled`, where enough images have a say."""
        seen = {(each.image, each.label.name) for each in self.outcomes.objects if each.label}
        if len({image for image, _ in seen}) < MIN_IMAGES:
            return {}
        images = Counter(name for _, name in seen)
        rare = {class_key(name) for name in self.truth.classes if images[name] < MIN_IMAGES}
        tails = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
        return {
            key: tuple(np.nanquantile(values, tails).tolist())
            for key, values in resampled(self.truth, self.detections, DRAWS, SEED).items()
            if key not in rare
        }

    @cached_property
    def classes(self) -> list[ClassResult]:
        """The classes that have test objects, weakest first."""
        taught = Counter(
            self.train.classes[label]
            for objects in self.train.objects.values()
            for label in objects.labels[~objects.difficult]
        )
        points = self.metrics["thresholds"]
        results = [
            ClassResult(n, taught[n], curve, self.intervals.get(class_key(n)), points.get(n, {}))
            for n, curve in class_curves(self.truth, self.detections).items()
        ]
        return sorted(results, key=lambda result: result.curve.area())

    @cached_property
    def mix_ups(self) -> list[tuple[str, str, int]]:
        """The labelled class, the class that it was taken for, and how often; commonest first."""
        cells = self.outcomes.confusions().most_common()
        return [(a, b, count) for (a, b), count in cells if a and b and a != b]

    @cached_property
    def learning(self) -> list[LearningPoint]:
        """The learning curve by rising size; empty unless it has two sizes or more."""
        points = {point["images"]: point for point in self.learning_curve}
        return [points[size] for size in sorted(points)] if len(points) > 1 else []
