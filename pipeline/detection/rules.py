"""The choices that prediction must make just as training did."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.settings.frugal import Features, Patches, RegionSource
from rcnn.pipeline.settings.papers import BackboneName, PaperFeatures, PaperMaps, Rpn
from rcnn.pipeline.settings.shared import Detect

MIN_RPN_BOXES = 64
MAX_RPN_BOXES = 5000
MIN_DETECTIONS = 100  # as many as COCO's metrics count


class BackboneIdentity(BaseModel):
    name: BackboneName
    sha256: str  # of its weights file
    patches: Patches | None = None  # of the default method


class RegionRules(BaseModel):
    """How the default method finds regions."""

    source: RegionSource
    rpn_boxes: Annotated[int, Field(ge=1)]


class Architecture(BaseModel):
    """The shape of a paper's network."""

    maps: PaperMaps
    classes: Annotated[int, Field(ge=1)]
    refines: bool  # whether it has a layer of box offsets
    rpn: Rpn | None


class PaperRules(BaseModel):
    architecture: Architecture
    features: PaperFeatures


Rules = RegionRules | PaperRules
parse_rules = TypeAdapter[Rules](Rules).validate_json


def region_rules(settings: Features, train: Split) -> RegionRules:
    count = settings.rpn_boxes
    if count == "auto":
        count = min(max(MIN_RPN_BOXES, 6 * crowding(train)), MAX_RPN_BOXES)
    return RegionRules(source=settings.regions, rpn_boxes=count)


def max_detections(settings: Detect, train: Split) -> int:
    if settings.max_detections == "auto":
        return max(MIN_DETECTIONS, 4 * crowding(train))
    return settings.max_detections


def crowding(split: Split) -> int:
    """The number of objects in a crowded image: one in a hundred has more."""
    counts = [len(objects) for objects in split.objects.values()]
    return int(np.quantile(counts, 0.99, method="higher"))
