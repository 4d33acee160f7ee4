"""The papers' methods. All four are one set of parameters, with each paper's own values."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rcnn.pipeline.settings.shared import (
    Auto,
    Bbox,
    Block,
    Detect,
    Dinov2,
    Name,
    Overlap,
    Proposals,
    Seed,
    Svm,
    setting,
)

Side = Annotated[int, Field(ge=32, le=4096)]
Bins = Annotated[int, Field(ge=1, le=14)]
Count = Annotated[int, Field(ge=1, le=20_000)]
Layer = Literal["pool5", "fc6", "fc7", "none"]
BackboneName = Literal[
    "alexnet",
    "vgg16.tv_in1k",
    "resnet18.tv_in1k",
    "resnet34.tv_in1k",
    "resnet50.a1_in1k",
    "resnet101.a1_in1k",
    Dinov2,
]
OWN_BINS = {"alexnet": 6, "vgg16.tv_in1k": 7}  # what the pretrained fc6 takes


class PaperMaps(Block):
    """The backbone, and how a region is cut from it."""

    backbone: BackboneName = setting("vgg16.tv_in1k", "timm's name, or alexnet with weights")
    weights: Name | None = setting(None, "a safetensors file or its folder; null downloads it")
    pooling: Literal["warp", "pyramid", "roi"] = setting("roi", "of pixels, or of the map")
    warp_size: Side = setting(227, "side of a warped region, in pixels")
    context: int = setting(16, "pixels of surroundings on each side of it", ge=0)
    scales: list[Side] = setting([600], "short sides of the image, unless warping", min_length=1)
    max_side: Side = setting(1000, "limit on its long side")
    bins: Auto | Bins = setting("auto", "pool5's grid; auto is 7, or 6 for alexnet")
    levels: list[Bins] = setting([3, 2, 1], "the pyramid's further grids")
    fc_width: int = setting(1024, "of fc6 and fc7, where the backbone has none", ge=8, le=8192)
    cache: bool = setting(False, "keep each image's maps; the convolutions cannot then be tuned")

    @property
    def grids(self) -> list[int]:
        first = OWN_BINS.get(self.backbone, 7) if self.bins == "auto" else self.bins
        return [first, *self.levels] if self.pooling == "pyramid" else [first]


class Rpn(Block):
    """The region proposal network, used where proposals.source is none."""

    sizes: list[Count] = setting([128, 256, 512], "of the anchors, in scaled pixels", min_length=1)
    ratios: list[Annotated[float, Field(ge=0.05, le=20)]] = setting(
        [0.5, 1.0, 2.0], "their heights over their widths", min_length=1
    )
    positive_iou: Overlap = setting(0.7, "anchors from this overlap up are objects")
    negative_iou: Overlap = setting(0.3, "anchors under this overlap are background")
    anchors: Count = setting(256, "learned from per image, up to half of them objects")
    nms_iou: Overlap = setting(0.7, "among proposals")
    boxes: Count = setting(2000, "proposals per training image")


class PaperFinetune(Block):
    """Training the network, by SGD."""

    tuned: Literal["all", "upper", "fully_connected", "none"] = setting("upper", "layers")
    steps: int = setting(40_000, "of SGD", ge=1, le=10_000_000)
    images: int = setting(2, "per step", ge=1, le=256)
    regions: Count = setting(64, "per image of a step")
    object_share: float = setting(0.25, "of those, at most", gt=0, le=1)
    object_iou: Overlap = setting(0.5, "regions from this overlap up are objects")
    background_iou: float = setting(0.1, "the others from this up are background", ge=0, lt=1)
    flips: bool = setting(True, "mirror half of the images")
    box_loss: bool = setting(True, "also learn each class's offsets, by smooth L1")
    learning_rate: float = setting(0.001, "at first; twice that for biases", gt=0, le=1)
    last_layer_gain: float = setting(1.0, "the classifier's rate over that", gt=0, le=1000)
    drop_every: Overlap = setting(0.75, "share of the steps after which the rate falls tenfold")
    momentum: float = setting(0.9, "of SGD", ge=0, lt=1)
    weight_decay: float = setting(0.0005, "not of biases", ge=0, le=1)
    seed: Seed = setting(0, "of the new layers and the sampling")
    rpn: Rpn = Rpn()


class PaperFeatures(Block):
    """What is kept of each region, besides the network's own scores and offsets."""

    layer: Layer = setting("none", "for the SVMs")
    box_layer: Layer = setting("none", "for ridge regression")
    rpn_boxes: Count = setting(300, "the RPN's proposals per image")
    svd: list[Count] = setting([], "ranks to cut fc6 and fc7 to, such as [1024, 256]", max_length=2)

    def columns(self) -> dict[str, str]:
        """The layer stored under each name; one that serves both purposes is stored once."""
        box_layer = "none" if self.box_layer == self.layer else self.box_layer
        wanted = {"vectors": self.layer, "box_vectors": box_layer}
        return {column: layer for column, layer in wanted.items() if layer != "none"}


class PaperDetect(Detect):
    """From scored regions to detections."""

    classifier: Literal["svm", "softmax"] = setting("softmax", "gives the scores")
    regressor: Literal["ridge", "network", "none"] = setting("network", "refines the boxes")


class Paper(Block):
    """The defaults of the blocks are Fast R-CNN's."""

    proposals: Proposals = Proposals(max_boxes=2000)
    maps: PaperMaps = PaperMaps()
    finetune: PaperFinetune = PaperFinetune()
    features: PaperFeatures = PaperFeatures()
    svm: Svm = Svm(
        full_class=None,
        C=0.001,
        positive_iou=1.0,
        negative_iou=0.3,
        loss="hinge",
        positive_weight=2.0,
        feature_norm=20.0,
        cache_size=20_000,
        max_passes=1,
    )
    bbox: Bbox = Bbox(ridge=1000.0, feature_norm=20.0)
    detect: PaperDetect = PaperDetect(nms_iou=0.3)

    def conflicts(self) -> Iterator[str]:
        """Sentences on choices that cannot go together; each starts with a key."""
        maps, tuning, detect = self.maps, self.finetune, self.detect
        is_frozen = tuning.tuned in ("fully_connected", "none")
        if maps.cache and (maps.pooling == "warp" or tuning.flips or not is_frozen):
            yield "maps.cache must be false with warping, flips, or tuned convolutions."
        if 2 * maps.context >= maps.warp_size:
            yield "maps.context must be under half of warp_size."
        if (own := OWN_BINS.get(maps.backbone)) and maps.grids[0] != own:
            yield f"maps.bins must be auto or {own}, which the fc6 of {maps.backbone} takes."
        if self.proposals.source == "none" and (maps.pooling == "warp" or tuning.tuned == "none"):
            yield "proposals.source cannot be none with warping or no tuning: there is no RPN then."
        if self.proposals.source == "none" and len(maps.scales) > 1:
            yield "maps.scales must hold one size, since the RPN works at one scale."
        if tuning.background_iou >= tuning.object_iou:
            yield "finetune.background_iou must be under object_iou."
        if tuning.rpn.negative_iou > tuning.rpn.positive_iou:
            yield "finetune.rpn.negative_iou must not exceed positive_iou."
        if detect.classifier == "svm" and self.features.layer == "none":
            yield "features.layer must name a layer, since detect.classifier is svm."
        if detect.regressor == "ridge" and self.features.box_layer == "none":
            yield "features.box_layer must name a layer, since detect.regressor is ridge."
        if detect.classifier == "softmax" and tuning.tuned == "none":
            yield "detect.classifier must be svm, since finetune.tuned is none."
        if detect.regressor == "network" and (tuning.tuned == "none" or not tuning.box_loss):
            yield "detect.regressor can be network only with tuning and finetune.box_loss."


_SEPARATE = PaperFeatures(layer="fc7", box_layer="pool5")
_SVM_AND_RIDGE = PaperDetect(nms_iou=0.3, classifier="svm", regressor="ridge")

RCNN = Paper(
    maps=PaperMaps(pooling="warp"),
    finetune=PaperFinetune(
        tuned="all",
        steps=70_000,
        images=32,
        regions=4,
        background_iou=0.0,
        box_loss=False,
        last_layer_gain=10.0,
        drop_every=0.286,
    ),
    features=_SEPARATE,
    detect=_SVM_AND_RIDGE,
)
SPPNET = Paper(
    maps=PaperMaps(pooling="pyramid", scales=[480, 576, 688, 864, 1200], max_side=2000, cache=True),
    finetune=PaperFinetune(
        tuned="fully_connected",
        steps=90_000,
        images=32,
        regions=4,
        flips=False,
        box_loss=False,
        drop_every=0.334,
    ),
    features=_SEPARATE,
    bbox=Bbox(ridge=4000.0, feature_norm=20.0, min_iou=0.5),
    detect=_SVM_AND_RIDGE,
)
FAST_RCNN = Paper()
FASTER_RCNN = Paper(
    proposals=Proposals(source="none", max_boxes=2000),
    finetune=PaperFinetune(steps=70_000, regions=128, background_iou=0.0, drop_every=0.714),
    detect=PaperDetect(nms_iou=0.3, min_score=0.05),
)
