"""The parameters of the default method."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from rcnn.pipeline.resolution import CellPixels, Patches
from rcnn.pipeline.settings.shared import (
    Auto,
    Bbox,
    Block,
    Detect,
    Dinov2,
    Name,
    Proposals,
    SearchMode,
    Seed,
    Svm,
    setting,
)

RegionSource = Literal["both", "rpn", "selective_search"]

MAX_RPN_BOXES = 10_000


class Preset(NamedTuple):
    """What `quality` chooses; a setting of the same name overrides it."""

    backbone: Dinov2 = "vit_small_patch14_dinov2.lvd142m"
    patches: int = 972
    search: SearchMode = "fast"
    effort: float = 1  # the share of the usual steps
    learning_rate: float = 0.0015
    blocks: int = 1  # of the trunk
    bins: int = 8  # along a region's side; even


PRESETS = {
    "fast": Preset(patches=252, search="single", learning_rate=0.002, bins=4),
    "balanced": Preset(),
    "best": Preset(backbone="vit_base_patch14_dinov2.lvd142m", effort=2.5, blocks=4),
}


class Maps(Block):
    """The frozen backbone."""

    backbone: Auto | Dinov2 = setting("auto", "timm's name of a DINOv2; auto follows quality")
    weights: Name | None = setting(None, "folder with model.safetensors; null downloads it")
    patches: Auto | Patches = setting(
        "auto", "14-pixel cells per image; auto follows quality and the objects' sizes"
    )
    cell_pixels: Auto | CellPixels | None = setting(
        "auto", "more cells, in tiles, where one would be wider; auto follows the objects' sizes"
    )


class Finetune(Block):
    """The region proposal network (RPN) and the head."""

    steps: Auto | Annotated[int, Field(ge=1, le=10_000_000)] = setting(
        "auto", "auto follows quality and the number of images and boxes"
    )
    learning_rate: Auto | Annotated[float, Field(gt=0, le=1)] = setting(
        "auto", "at its peak; auto follows quality"
    )
    weight_decay: float = setting(1.0, "decoupled, as in AdamW", ge=0, le=100)
    seed: Seed = setting(0, "of the first weights, the order and the augmentation")
    start: Name | None = setting(None, "a model to go on from, in fewer steps; see train --warm")


class Features(Block):
    """The regions that are scored."""

    regions: RegionSource = setting("both", "their source")
    rpn_boxes: Auto | Annotated[int, Field(ge=1, le=MAX_RPN_BOXES)] = setting(
        "auto", "per image; auto follows how large and crowded the training images are"
    )


class FrugalDetect(Detect):
    """From scored regions to detections."""

    head_share: float = setting(0.5, "of the score; the rest is the SVM's", ge=0, le=1)
    agreement: float = setting(0.3, "favours a box that many regions are moved to", ge=0, le=2)
    rivalry: float = setting(0.3, "lowers a region's scores behind its best class", ge=0, le=2)


class FrugalRcnn(Block):
    """The default method, by stage."""

    proposals: Proposals = Proposals(mode="auto")
    maps: Maps = Maps()
    finetune: Finetune = Finetune()
    features: Features = Features()
    svm: Svm = Svm()
    bbox: Bbox = Bbox()
    detect: FrugalDetect = FrugalDetect(nms_softness=0.3)

    def conflicts(self) -> Iterator[str]:
        """Sentences on choices that cannot go together; each starts with a key."""
        if self.proposals.source == "none" and self.features.regions == "selective_search":
            yield "features.regions must be rpn or both, since proposals.source is none."
