"""The choices that prediction must make just as training did."""

from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings.frugal import RegionSource
from rcnn.pipeline.settings.papers import BackboneName, PaperFeatures, PaperMaps, Rpn


class BackboneIdentity(BaseModel):
    name: BackboneName
    sha256: str  # of its weights file
    resolution: Resolution | None = None  # of the default method


class RegionRules(BaseModel):
    """How the default method finds regions."""

    source: RegionSource
    rpn_boxes: Annotated[int, Field(ge=1)]
    # Where images are tiled, the largest training image's pixels. A larger image gets more regions
    # and detections, in proportion.
    pixels: Annotated[int, Field(ge=1)] | None = None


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


def allowance(count: int, pixels: int | None, width: int, height: int) -> int:
    """What a count per image becomes in an image of this size; see `RegionRules.pixels`."""
    return max(count, count * width * height // pixels) if pixels else count
