"""Our Faster R-CNN against torchvision's with the same settings: mAP50 and seconds a step.

Both have the settings of experiments/laptop.yaml: one backbone with the same frozen layers, and
the same image size, anchors, region counts, layer widths, precision, optimiser and steps. Each
keeps its own design: torchvision has RoIAlign, and ours starts fc6 from the channels' means and
gives biases twice the rate.
"""

import random
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import MultiScaleRoIAlign

from benchmarks.bench import Bench
from benchmarks.peers.resnet_fpn import Lesson, backward, use_bfloat16
from benchmarks.tables import Table, accuracy
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers.backbones import Convolutions
from rcnn.pipeline.parallel import progress
from rcnn.pipeline.settings.papers import Paper
from rcnn.project.params import read_settings
from rcnn.stages import paths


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
    model, chance = peer(settings.faster_rcnn, len(train.classes)), random.Random(0)
    if choose_hardware("cpu", settings.precision).dtype == torch.bfloat16:
        use_bfloat16(model)
    tuned = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.SGD(
        tuned, tuning.learning_rate, tuning.momentum, weight_decay=tuning.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, round(tuning.drop_every * tuning.steps))
    epochs = tuning.steps * tuning.images // len(train.objects) + 1
    names = list(train.objects)
    order = (name for _ in range(epochs) for name in chance.sample(names, len(names)))

    def lesson(name: str) -> Lesson:
        objects = train.objects[name][~train.objects[name].difficult]
        boxes, labels = torch.tensor(objects.boxes), torch.tensor(objects.labels) + 1
        return images[name].permute(2, 0, 1), boxes, labels

    model.train()
    start = time.perf_counter()
    for _ in progress(range(tuning.steps), "torchvision", tuning.steps, "step"):
        backward(model, [lesson(next(order)) for _ in range(tuning.images)], chance)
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


def run(bench: Bench) -> Iterator[Table]:
    on_cpu = ["device=cpu"] if choose_hardware().device.type != "cpu" else []
    cold = bench.cold("method=faster_rcnn", *on_cpu)
    keep_freed_memory()  # as our stages do
    ours = cold.metrics, cold.durations["finetune"] / cold.settings.faster_rcnn.finetune.steps
    theirs = run_peer(cold.project)
    rows = [
        {"Faster R-CNN": name, **accuracy(metrics), "Seconds a step": seconds}
        | {"Over torchvision's": seconds / theirs[1]}
        for name, (metrics, seconds) in {"Ours (whole stage)": ours, "torchvision": theirs}.items()
    ]
    yield Table("Faster R-CNN with equal settings", rows)
