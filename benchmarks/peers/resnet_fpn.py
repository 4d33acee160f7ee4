"""torchvision's Faster R-CNN from ImageNet weights, set up for a CPU.

ResNet-18 with an FPN, its stem and first stage frozen; a short side of 375 pixels; 128 regions; and
AdamW, on a schedule that ends with the time. Its clock starts after its imports, and after a trial
of which precision is faster.
"""

import math
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file
from torch import Tensor
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.transforms.functional import pil_to_tensor

from benchmarks.peers.harness import (
    Detect,
    Found,
    Job,
    best_time,
    in_bfloat16,
    precision_name,
    serve,
)

SHORT_SIDE, LONG_SIDE = 375, 625
REGIONS = 128
BATCH = 2
LEARNING_RATE = 2e-4
WEIGHT_DECAY = 0.05
WARM_UP = 0.03  # of the time

Lesson = tuple[Tensor, Tensor, Tensor]  # (3, height, width) uint8, boxes, and labels from 1


def build(classes: int, bfloat16: bool, min_score: float = 0) -> FasterRCNN:
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None, trainable_layers=5)
    for layer in backbone.body.conv1, backbone.body.layer1:
        layer.requires_grad_(False)
    model = FasterRCNN(
        backbone,
        classes + 1,
        min_size=SHORT_SIDE,
        max_size=LONG_SIDE,
        rpn_pre_nms_top_n_train=600,
        rpn_post_nms_top_n_train=500,
        rpn_pre_nms_top_n_test=300,
        rpn_post_nms_top_n_test=REGIONS,
        box_batch_size_per_image=REGIONS,
        box_score_thresh=min_score,
    ).to(memory_format=torch.channels_last)
    backbone.register_forward_pre_hook(
        lambda _, inputs: inputs[0].contiguous(memory_format=torch.channels_last)
    )
    if bfloat16:
        use_bfloat16(model)
    return model


def heavy_modules(model: FasterRCNN) -> list[torch.nn.Module]:
    return [model.backbone, model.rpn.head, model.roi_heads.box_head]


def use_bfloat16(model: FasterRCNN) -> None:
    for module in heavy_modules(model):
        in_bfloat16(module)


def read(file: str) -> tuple[Tensor, Tensor]:
    """The pixels at the model's size, and what the image's boxes are multiplied by to fit them."""
    with Image.open(file) as opened:
        image = ImageOps.exif_transpose(opened).convert("RGB")
    zoom = min(SHORT_SIDE / min(image.size), LONG_SIDE / max(image.size))
    size = [max(1, round(zoom * side)) for side in image.size]
    scale = torch.tensor(size * 2) / torch.tensor(image.size * 2)
    return pil_to_tensor(image.resize(size, Image.Resampling.BILINEAR)), scale


def lesson(example: dict[str, Any]) -> Lesson:
    pixels, scale = read(example["file"])
    boxes = torch.tensor(example["boxes"]).view(-1, 4) * scale
    return pixels, boxes, torch.tensor(example["labels"], dtype=torch.int64) + 1


def batches(lessons: list[Lesson], chance: random.Random) -> Iterator[list[Lesson]]:
    """Without end. Wide images go together, and tall ones, so that little is padded."""
    waiting: dict[bool, list[Lesson]] = {False: [], True: []}
    while True:
        for item in chance.sample(lessons, len(lessons)):
            is_wide = item[0].shape[2] > item[0].shape[1]
            waiting[is_wide].append(item)
            if len(waiting[is_wide]) == BATCH:
                yield waiting[is_wide]
                waiting[is_wide] = []


def backward(model: FasterRCNN, batch: list[Lesson], chance: random.Random) -> None:
    """Add the gradients of a batch, half of whose images are mirrored."""
    images, targets = [], []
    for pixels, boxes, labels in batch:
        if chance.random() < 0.5:
            pixels, boxes = pixels.flip(2), boxes.clone()
            boxes[:, [0, 2]] = pixels.shape[2] - boxes[:, [2, 0]]
        images.append(pixels / 255)
        targets.append({"boxes": boxes, "labels": labels})
    sum(model(images, targets).values()).backward()


def rate(progress: float) -> float:
    rising = min(1, 0.01 + progress / WARM_UP)
    return LEARNING_RATE * rising * (1 + math.cos(math.pi * min(1, progress))) / 2


def pretrained(job: Job, bfloat16: bool) -> FasterRCNN:
    model, weights = build(len(job.classes), bfloat16), load_file(job.weights)
    body = model.backbone.body
    body.load_state_dict({name: weights[name] for name in weights if not name.startswith("fc.")})
    return model.train()


def train(job: Job) -> Iterator[tuple[float, Path]]:
    torch.manual_seed(0)
    chance, first = random.Random(0), [lesson(job.train[0])]

    def cost(bfloat16: bool) -> float:
        model = pretrained(job, bfloat16)
        return best_time(lambda: backward(model, first, chance))

    bfloat16 = min(job.precisions, key=cost)
    model, start, steps = pretrained(job, bfloat16), time.perf_counter(), 0
    with ThreadPoolExecutor(job.cores) as pool:
        shown = batches(list(pool.map(lesson, job.train)), chance)
    tuned = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(tuned, weight_decay=WEIGHT_DECAY, fused=True)
    for point in range(1, job.points + 1):
        while (seconds := time.perf_counter() - start) < job.due(point):
            optimiser.param_groups[0]["lr"] = rate(seconds / job.seconds)
            backward(model, next(shown), chance)
            optimiser.step()
            optimiser.zero_grad()
            steps += 1
        file = Path(f"point{point}.safetensors")
        save_file({name: value.contiguous() for name, value in model.state_dict().items()}, file)
        print(f"{seconds:.0f} s: {steps} steps in {precision_name(bfloat16)}", flush=True)
        yield seconds, file


def load(job: Job, weights: Path, bfloat16: bool, min_score: float) -> Detect:
    model = build(len(job.classes), bfloat16, min_score).eval().requires_grad_(False)
    model.load_state_dict(load_file(weights))
    if bfloat16:  # autocast would otherwise convert the weights on each call
        for module in heavy_modules(model):
            module.bfloat16()

    def detect(file: str) -> Found:
        pixels, scale = read(file)
        [found] = model([pixels / 255])
        found |= {"boxes": found["boxes"] / scale, "labels": found["labels"] - 1}
        return {name: values.tolist() for name, values in found.items()}

    return detect


if __name__ == "__main__":
    serve(train, load)
