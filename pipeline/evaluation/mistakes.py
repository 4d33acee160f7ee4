"""What went wrong at the model's thresholds: each miss and false alarm, with its kind.

The kinds follow Hoiem et al. 2012, "Diagnosing error in object detectors".
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.data.labels import Objects, Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.recall import best_overlaps
from rcnn.pipeline.evaluation.voc import Judged, judge

MATCH_IOU = 0.5
NEAR_IOU = 0.1  # from here up to a match, a box is on the object but badly placed

Kind = Literal["found", "class", "place", "double", "background", "unsure", "unproposed", "ignored"]


@dataclass(frozen=True, slots=True)
class Box:
    """A labelled box, or with a score a detected one."""

    name: str  # of its class
    edges: tuple[float, ...]
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of an object, or what a false alarm was; `kind` tells which parts it has."""

    image: str
    kind: Kind
    label: Box | None
    detection: Box | None


@dataclass(frozen=True)
class Outcomes:
    """A wrong class or a badly placed box is usually both a miss and a false alarm.

    Attributes:
        objects: one for each countable object, in the order of the split.
        overlaps: each one's best IoU with a proposal.
        false_alarms: surest first.
    """

    objects: list[Outcome]
    overlaps: np.ndarray
    false_alarms: list[Outcome]

    def misses(self) -> list[Outcome]:
        return [outcome for outcome in self.objects if outcome.kind != "found"]

    def confusions(self) -> Counter[tuple[str | None, str | None]]:
        """Counts by (labelled class, detected class), where None stands for nothing.

        Each object, and each detection that counts, is in exactly one cell.
        """
        cells: Counter[tuple[str | None, str | None]] = Counter(
            (None, alarm.detection.name) for alarm in self.false_alarms if alarm.detection
        )
        for outcome in self.objects:
            seen = outcome.detection if outcome.kind in ("found", "class") else None
            cells[outcome.label.name if outcome.label else None, seen.name if seen else None] += 1
            if seen and outcome.kind == "class":
                cells[None, seen.name] -= 1
        return +cells


def outcomes(
    truth: Split,
    detections: Mapping[str, Detections],
    thresholds: Mapping[str, float],
    proposals: Mapping[str, np.ndarray],
) -> Outcomes:
    """Sort the objects and the false alarms into kinds. The first kind that fits is taken.

    A false alarm is a `double` of a found object, an object of another `class`, a box out of
    `place` on its own class, or `background`. A missed object is the one that a false alarm of
    kind `class` or `place` lies on, is found with at least half the score needed (`unsure`), has
    no proposal (`unproposed`), or has one that was `ignored`.
    """
    judged = judge(truth, detections, MATCH_IOU)
    limits = np.array([thresholds.get(name, np.inf) for name in truth.classes])
    kept = judged.scores >= limits[judged.labels]
    found = {int(judged.matches[row]): row for row in np.flatnonzero(judged.hits).tolist()}
    labelled = [
        (image, Box(truth.classes[label], tuple(edges)), difficult)
        for image, each in truth.objects.items()
        for edges, label, difficult in zip(
            each.boxes.tolist(), each.labels.tolist(), each.difficult.tolist(), strict=True
        )
    ]
    images = list(truth.objects)
    firsts = np.cumsum([0, *map(len, truth.objects.values())])

    def detected(row: int) -> Box:
        edges = tuple(judged.boxes[row].tolist())
        return Box(truth.classes[judged.labels[row]], edges, float(judged.scores[row]))

    false_alarms: list[Outcome] = []
    blamed: dict[tuple[int, Kind], Outcome] = {}  # the surest false alarm on an object, by kind
    wrong = np.flatnonzero(kept & ~judged.hits)
    for row in wrong[np.argsort(-judged.scores[wrong], kind="stable")]:
        image = judged.images[row]
        kind, index = _blame(judged, row, truth.objects[images[image]])
        number = firsts[image] + index
        label = None if kind == "background" else labelled[number][1]
        false_alarms.append(Outcome(images[image], kind, label, detected(row)))
        blamed.setdefault((number, kind), false_alarms[-1])

    def fate(number: int, overlap: float) -> Outcome:
        (name, label, _), hit = labelled[number], found.get(number)
        if hit is not None and kept[hit]:
            return Outcome(name, "found", label, detected(hit))
        if alarm := blamed.get((number, "class")) or blamed.get((number, "place")):
            return alarm
        if hit is not None and judged.scores[hit] >= limits[judged.labels[hit]] / 2:
            return Outcome(name, "unsure", label, detected(hit))
        return Outcome(name, "ignored" if overlap >= MATCH_IOU else "unproposed", label, None)

    overlaps, _ = best_overlaps(truth, proposals)
    countable = [number for number, (*_, difficult) in enumerate(labelled) if not difficult]
    return Outcomes(list(map(fate, countable, overlaps)), overlaps, false_alarms)


def _blame(judged: Judged, row: int, objects: Objects) -> tuple[Kind, int]:
    """A false alarm's kind, and the index of the object that it lies on, unless on background."""
    overlaps = pairwise_iou(judged.boxes[[row]], objects.boxes.astype(np.float64))[0]
    own = objects.labels == judged.labels[row]
    if judged.matches[row] >= 0:
        return "double", int((overlaps * own).argmax())
    if (overlaps * ~own).max(initial=0) >= MATCH_IOU:
        return "class", int((overlaps * ~own).argmax())
    if (overlaps * own).max(initial=0) >= NEAR_IOU:
        return "place", int((overlaps * own).argmax())
    return "background", 0
