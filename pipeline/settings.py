"""Every parameter of `params.yaml`: its default, what is allowed, and what it does."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

Auto = Literal["auto"]
Name = Annotated[str, Field(min_length=1, strict=False, coerce_numbers_to_str=True)]
Seed = Annotated[int, Field(ge=0, le=1_000_000_000)]
Overlap = Annotated[float, Field(gt=0, le=1)]
Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float32", "bfloat16"]

Patches = Annotated[int, Field(ge=16, le=8192)]
RegionSource = Literal["both", "rpn", "selective_search"]
BackboneName = Literal[
    "vit_small_patch14_dinov2.lvd142m",
    "vit_small_patch14_reg4_dinov2.lvd142m",
    "vit_base_patch14_dinov2.lvd142m",
]


class Preset(NamedTuple):
    """What `quality` gives the settings that are left on `auto`."""

    patches: int
    effort: float  # see `learning.finetune.step_count`


PRESETS = {"fast": Preset(432, 0.5), "balanced": Preset(972, 1), "best": Preset(1728, 2)}


def setting(default: Any, comment: str, **limits: Any) -> Any:
    return Field(default, description=comment, **limits)


class Block(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Data(Block):
    """Where the images and labels are."""

    path: Name = setting("data/sample", "a folder or a label file")
    train: Name = setting("auto", "split to learn from; join several with +")
    test: Name = setting("auto", "split to score on")
    format: Literal["auto", "voc", "coco", "yolo", "labelme", "csv"] = setting("auto", "of labels")


class Dataset(Block):
    """How they are checked and split."""

    on_error: Literal["stop", "skip"] = setting("stop", "at faulty images")
    test_share: float = setting(0.2, "held out if there is no test split", gt=0, lt=1)
    seed: Seed = setting(0, "picks the images held out")


class Proposals(Block):
    """Selective Search."""

    mode: Literal["single", "fast", "quality"] = setting("fast", "later ones find more, slower")
    max_boxes: int = setting(32, "best boxes kept per image", ge=1, le=5000)
    seed: Seed = setting(0, "reorders close calls")


class Maps(Block):
    """The frozen backbone."""

    backbone: BackboneName = setting("vit_small_patch14_dinov2.lvd142m", "timm's name")
    weights: Name | None = setting(None, "folder with model.safetensors; null downloads it")
    patches: Auto | Patches = setting("auto", "14-pixel cells per image; auto follows quality")


class Finetune(Block):
    """The region proposal network (RPN) and the head."""

    steps: Auto | Annotated[int, Field(ge=1, le=10_000_000)] = setting(
        "auto", "auto follows quality and the number of images"
    )
    learning_rate: float = setting(0.0015, "at its peak", gt=0, le=1)
    weight_decay: float = setting(1.0, "decoupled, as in AdamW", ge=0, le=100)
    seed: Seed = setting(0, "of the first weights, the order and the augmentation")


class Features(Block):
    """The regions that are scored."""

    regions: RegionSource = setting("both", "their source")
    rpn_boxes: Auto | Annotated[int, Field(ge=1, le=5000)] = setting(
        "auto", "per image; auto follows how crowded the training images are"
    )


class Svm(Block):
    """A linear SVM per class."""

    C: float = setting(0.0001, "higher fits the training regions closer", gt=0, le=1_000_000)
    positive_iou: Overlap = setting(0.6, "regions from this overlap up are positives")
    negative_iou: Overlap = setting(0.4, "regions under this overlap are negatives")
    cache_size: int = setting(10_000, "negatives held per class", ge=100, le=1_000_000)
    max_passes: int = setting(8, "rounds of hard-negative mining", ge=1, le=1000)


class Bbox(Block):
    """A ridge regressor of boxes per class."""

    ridge: float = setting(5000.0, "penalty; higher keeps closer to the head's boxes", gt=0)
    min_iou: Overlap = setting(0.6, "regions from this overlap up are learned from")


class Detect(Block):
    """From scored regions to detections."""

    head_share: float = setting(0.7, "of the score; the rest is the SVM's", ge=0, le=1)
    nms_iou: Overlap = setting(0.45, "a box overlapping a surer one by more is dropped")
    min_score: float = setting(0.002, "lower scores are never reported", ge=0, lt=1)
    max_detections: Auto | Annotated[int, Field(ge=1, le=100_000)] = setting(
        "auto", "per image; auto is 100, or more for crowded images"
    )


class FrugalRcnn(Block):
    """The default method, by stage."""

    proposals: Proposals = Proposals()
    maps: Maps = Maps()
    finetune: Finetune = Finetune()
    features: Features = Features()
    svm: Svm = Svm()
    bbox: Bbox = Bbox()
    detect: Detect = Detect()


class Settings(Block):
    method: Literal["frugal_rcnn"] = setting("frugal_rcnn", "its settings are in its block")
    quality: Literal["fast", "balanced", "best"] = setting("balanced", "time against accuracy")
    device: Device = setting("auto", "changing it reruns no network")
    precision: Precision = setting("auto", "auto is the fastest on the device")
    store: Name = setting("cache/store", "folder of reusable results; RCNN_STORE overrides it")
    data: Data = Data()
    dataset: Dataset = Dataset()
    frugal_rcnn: FrugalRcnn = FrugalRcnn()

    @property
    def patches(self) -> int:
        patches = self.frugal_rcnn.maps.patches
        return PRESETS[self.quality].patches if patches == "auto" else patches
