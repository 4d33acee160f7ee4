"""Every parameter of `params.yaml`: its default, what is allowed, and what it does."""

from collections.abc import Iterator
from typing import Literal

from rcnn.pipeline.settings.frugal import PRESETS, FrugalRcnn
from rcnn.pipeline.settings.papers import FAST_RCNN, FASTER_RCNN, RCNN, SPPNET, BackboneName, Paper
from rcnn.pipeline.settings.shared import Block, Device, Name, Precision, Proposals, Seed, setting

Method = Literal["frugal_rcnn", "rcnn", "sppnet", "fast_rcnn", "faster_rcnn"]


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
    calibration_share: float = setting(
        0.1, "of the training images, set aside to fit probabilities and thresholds", ge=0, le=0.5
    )
    seed: Seed = setting(0, "picks the images held out")


class Settings(Block):
    method: Method = setting("frugal_rcnn", "each has a block below")
    quality: Literal["fast", "balanced", "best"] = setting(
        "balanced", "frugal_rcnn's time against accuracy"
    )
    device: Device = setting("auto", "changing it reruns no network")
    precision: Precision = setting("auto", "auto is the fastest on the device")
    store: Name = setting("cache/store", "folder of reusable results; RCNN_STORE overrides it")
    cluster: Name = setting("none", "HOST:PORT of a Ray cluster; RCNN_CLUSTER overrides it")
    data: Data = Data()
    dataset: Dataset = Dataset()
    frugal_rcnn: FrugalRcnn = FrugalRcnn()
    rcnn: Paper = setting(RCNN, "R-CNN (Girshick et al. 2014).")
    sppnet: Paper = setting(SPPNET, "SPPnet (He et al. 2014).")
    fast_rcnn: Paper = setting(FAST_RCNN, "Fast R-CNN (Girshick 2015).")
    faster_rcnn: Paper = setting(FASTER_RCNN, "Faster R-CNN (Ren et al. 2015).")

    @property
    def chosen(self) -> FrugalRcnn | Paper:
        """The block of the method in use."""
        return getattr(self, self.method)

    def conflicts(self) -> Iterator[str]:
        """Sentences on the chosen method's settings that cannot go together."""
        method = self.chosen
        found = list(method.conflicts())
        if method.svm.negative_iou > method.svm.positive_iou:
            found.append("svm.negative_iou must not exceed positive_iou.")
        if (method.proposals.source == "file") != bool(method.proposals.file):
            found.append("proposals.file must be set if, and only if, proposals.source is file.")
        return (f"{self.method}.{sentence}" for sentence in found)

    @property
    def proposals(self) -> Proposals:
        """Those of the method in use, with their `mode` settled."""
        options = self.chosen.proposals
        mode = PRESETS[self.quality].search if options.mode == "auto" else options.mode
        return options.model_copy(update={"mode": mode})

    @property
    def backbone(self) -> BackboneName:
        name = self.chosen.maps.backbone
        return PRESETS[self.quality].backbone if name == "auto" else name
