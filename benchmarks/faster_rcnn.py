"""Our Faster R-CNN against torchvision's: mAP50 and seconds a step.

    python -m benchmarks.faster_rcnn DATA [-S KEY=VALUE]...

Both have the settings of experiments/laptop.yaml: one backbone with the same frozen layers, and
the same image size, anchors, region counts, layer widths, precision, optimiser and steps. Each
keeps its own design: torchvision has RoIAlign, and ours starts fc6 from the channels' means and
gives biases twice the rate.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import MultiScaleRoIAlign

from benchmarks.running import Run
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.files import read_json
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.pipeline.networks.device import Hardware, choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers.backbones import Convolutions
from rcnn.pipeline.parallel import progress
from rcnn.pipeline.settings.papers import Paper
from rcnn.project.params import read_changes, read_settings
from rcnn.stages import paths

LAPTOP = Path(__file__).parents[1] / "experiments" / "laptop.yaml"


class Trunk(torch.nn.Module):
    """The same timm backbone, for pixels that torchvision has normalised."""

    def __init__(self, method: Paper) -> None:
        super().__init__()
        self.inner = Convolutions(method.maps)
        self.inner.load_pretrained(find_weights(method.maps.backbone, None), [])
        self.inner.tune(method.finetune.tuned)
        self.out_channels = self.inner.channels

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        return self.inner.model.forward_features(
            batch.contiguous(memory_format=torch.channels_last)
        )


def in_precision(module: torch.nn.Module, hardware: Hardware) -> None:
    """Run a module's layers under autocast. Its outputs stay float32, and so do all boxes."""
    forward = module.forward

    def mixed(inputs: object) -> object:
        with hardware.autocast():
            outputs = forward(inputs)
        if isinstance(outputs, torch.Tensor):
            return outputs.float()
        return [[tensor.float() for tensor in part] for part in outputs]

    module.forward = mixed


def peer(method: Paper, classes: int) -> FasterRCNN:
    maps, rpn, trunk = method.maps, method.finetune.rpn, Trunk(method)
    return FasterRCNN(
        trunk,
        min_size=maps.scales[0],
        max_size=maps.max_side,
        size_divisible=16,
        rpn_anchor_generator=AnchorGenerator((tuple(rpn.sizes),), (tuple(rpn.ratios),)),
        rpn_post_nms_top_n_train=rpn.boxes,
        rpn_post_nms_top_n_test=method.features.rpn_boxes,
        box_roi_pool=MultiScaleRoIAlign(["0"], maps.grids[0], 2),
        box_head=TwoMLPHead(trunk.out_channels * maps.grids[0] ** 2, maps.fc_width),
        box_predictor=FastRCNNPredictor(maps.fc_width, classes + 1),
        box_batch_size_per_image=method.finetune.regions,
        box_nms_thresh=method.detect.nms_iou,
    ).to(memory_format=torch.channels_last)


def run_peer(project: Path) -> tuple[dict, float]:
    """Its metrics on the project's splits, and its seconds a step, with images already decoded."""
    settings = read_settings(project)
    tuning = settings.faster_rcnn.finetune
    train, test = (Split.load(project / file) for file in (paths.TRAIN_LABELS, paths.TEST_LABELS))
    records = load_records(project / paths.IMAGES)
    images = {r.name: torch.from_numpy(read_record(Path(settings.data.path), r)) for r in records}
    torch.manual_seed(0)
    model, random = peer(settings.faster_rcnn, len(train.classes)), np.random.default_rng(0)
    for module in model.backbone, model.rpn.head, model.roi_heads.box_head:
        in_precision(module, choose_hardware("cpu", settings.precision))
    tuned = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.SGD(
        tuned, tuning.learning_rate, tuning.momentum, weight_decay=tuning.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, round(tuning.drop_every * tuning.steps))
    epochs = tuning.steps * tuning.images // len(train.objects) + 1
    order = iter(np.concatenate([random.permutation(list(train.objects)) for _ in range(epochs)]))

    def shown(name: str) -> tuple[torch.Tensor, dict]:
        image, objects = images[name].permute(2, 0, 1) / 255, train.objects[name]
        objects = objects[~objects.difficult]
        boxes = torch.tensor(objects.boxes)
        if random.random() < 0.5:
            image, boxes[:, [0, 2]] = image.flip(2), image.shape[2] - boxes[:, [2, 0]]
        return image, {"boxes": boxes, "labels": torch.tensor(objects.labels) + 1}

    model.train()
    start = time.perf_counter()
    for _ in progress(range(tuning.steps), "torchvision", tuning.steps, "step"):
        batch, targets = zip(*(shown(next(order)) for _ in range(tuning.images)), strict=True)
        sum(model(list(batch), list(targets)).values()).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    seconds = (time.perf_counter() - start) / tuning.steps

    model.eval()
    found = {}
    with torch.inference_mode():
        for name in test.objects:
            [output] = model([images[name].permute(2, 0, 1) / 255])
            labels = np.array(train.classes)[output["labels"].numpy() - 1]
            found[name] = Detections(output["boxes"].numpy(), output["scores"].numpy(), labels)
    return evaluate(test, found), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-S", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    laptop = [f"{key}={value}" for key, value in read_changes(LAPTOP, []).items()]
    keep_freed_memory()  # as our stages do
    with tempfile.TemporaryDirectory() as work:
        project, settings = (
            Path(work, "project"),
            [*laptop, "method=faster_rcnn", "device=cpu", *options.settings],
        )
        run = Run(project, options.data.resolve(), settings).wait()
        steps = read_settings(project).faster_rcnn.finetune.steps
        ours = read_json(project / paths.METRICS), run.durations()["finetune"] / steps
        theirs = run_peer(project)
    for name, (metrics, seconds) in {"ours (whole stage)": ours, "torchvision": theirs}.items():
        figures = (f"{key} {100 * metrics[key]:.1f}" for key in ("mAP50", "AP75"))
        print(f"{name:20}", *figures, f"{seconds:.3f} s a step", metrics["classes"], sep="  ")
    print(f"time ratio {ours[1] / theirs[1]:.2f}")


if __name__ == "__main__":
    main()
