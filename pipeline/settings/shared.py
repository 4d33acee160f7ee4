"""The parameters' types, and the blocks that every method has."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Auto = Literal["auto"]
Name = Annotated[str, Field(min_length=1)]
Seed = Annotated[int, Field(ge=0, le=1_000_000_000)]
Overlap = Annotated[float, Field(gt=0, le=1)]
Norm = Annotated[float, Field(gt=0, le=1000)] | None
SearchMode = Literal["single", "fast", "quality"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float32", "bfloat16", "int8"]

Dinov2 = Literal[
    "vit_small_patch14_dinov2.lvd142m",
    "vit_small_patch14_reg4_dinov2.lvd142m",
    "vit_base_patch14_dinov2.lvd142m",
]


def setting(default: Any, comment: str, **limits: Any) -> Any:
    return Field(default, description=comment, **limits)


class Block(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Proposals(Block):
    """Boxes that may hold an object."""

    source: Literal["selective_search", "opencv", "file", "none"] = setting(
        "selective_search", "none leaves them to the RPN"
    )
    file: Name | None = setting(None, "your own boxes, as `rcnn propose` writes them")
    mode: Auto | SearchMode = setting(
        "fast", "single, fast or quality find more in turn; auto follows quality"
    )
    max_boxes: int = setting(32, "best boxes kept per image", ge=1, le=5000)
    seed: Seed = setting(0, "reorders close calls")


class Svm(Block):
    """A linear SVM per class."""

    C: float = setting(0.004, "higher fits the training regions closer", gt=0, le=1_000_000)
    full_class: Annotated[int, Field(ge=1)] | None = setting(
        100, "a class with more boxes gets a lower C, in proportion; null gives all the same"
    )
    positive_iou: Overlap = setting(0.5, "regions from this overlap up are positives")
    negative_iou: Overlap = setting(0.4, "regions under this overlap are negatives")
    loss: Literal["squared_hinge", "hinge"] = setting("squared_hinge", "of a region")
    positive_weight: float = setting(1.0, "of a positive's loss", gt=0, le=1000)
    feature_norm: Norm = setting(None, "vectors are scaled to this mean length; null leaves them")
    cache_size: int = setting(10_000, "negatives held per class", ge=100, le=1_000_000)
    max_passes: int = setting(8, "rounds of hard-negative mining", ge=1, le=1000)


class Bbox(Block):
    """A ridge regressor of boxes per class."""

    ridge: float = setting(5000.0, "penalty; higher corrects the boxes less", gt=0)
    feature_norm: Norm = setting(None, "vectors are scaled to this mean length; null leaves them")
    min_iou: Overlap = setting(0.6, "regions from this overlap up are learned from")


class Detect(Block):
    """From scored regions to detections."""

    nms_iou: Overlap = setting(0.5, "a box overlapping a surer one by more is dropped")
    nms_softness: float = setting(
        0.0, "instead, its score fades from this far under nms_iou to as far over it", ge=0, le=1
    )
    min_score: float = setting(0.002, "regions with lower raw scores are dropped", ge=0, lt=1)
    max_detections: Auto | Annotated[int, Field(ge=1, le=100_000)] = setting(
        "auto", "per image; auto is 100, or more for crowded images"
    )

    @property
    def overlaps(self) -> tuple[float, float]:
        """The IoUs between which a double's score fades to 0."""
        reach = min(self.nms_softness, self.nms_iou, 1 - self.nms_iou)
        return self.nms_iou - reach, self.nms_iou + reach
