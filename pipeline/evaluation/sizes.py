"""Recall by the size of the object.

Size is the share of the image that a box covers, not its pixels: every method scales the image.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rcnn.pipeline.boxes import area
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.evaluation.mistakes import MATCH_IOU, Outcome, Outcomes

# Where each band starts. A tiny object is under about 2.2 cells of the default map across.
BANDS = {"tiny": 0.0, "small": 0.005, "medium": 0.03, "large": 0.2}


@dataclass(frozen=True)
class Band:
    """The objects that cover from `low` up to, but not including, `high` of their image."""

    name: str
    low: float
    high: float
    objects: int
    proposed: int
    found: int


def by_size(outcomes: Outcomes, records: Mapping[str, ImageRecord]) -> list[Band]:
    """The bands that have objects, smallest first. `records` is keyed by image name."""
    lows = list(BANDS.values())
    shares = [image_share(outcome, records) for outcome in outcomes.objects]
    bands = np.searchsorted(lows, shares, side="right") - 1
    found = np.array([outcome.kind == "found" for outcome in outcomes.objects], bool)
    groups = bands, bands[outcomes.overlaps >= MATCH_IOU], bands[found]
    counts = [np.bincount(group, minlength=len(lows)).tolist() for group in groups]
    rows = zip(BANDS, lows, [*lows[1:], 1.0], *counts, strict=True)
    return [band for row in rows if (band := Band(*row)).objects]


def image_share(outcome: Outcome, records: Mapping[str, ImageRecord]) -> float:
    """The share of its image that the labelled box covers; 0 if there is none."""
    if not outcome.label:
        return 0
    record = records[outcome.image]
    return float(area(np.array([outcome.label.edges]))[0]) / (record.width * record.height)
