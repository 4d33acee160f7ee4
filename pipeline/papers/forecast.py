"""Roughly how long a paper's method will take, from its count of multiplications."""

import time

import numpy as np

from rcnn.pipeline.settings.papers import OWN_BINS, Paper

# Operations for an image of 224 x 224, in billions, and the channels of its map.
BACKBONES = {
    "alexnet": (1.3, 256),
    "vgg16": (31, 512),
    "resnet18": (5, 512),
    "resnet34": (9, 512),
    "resnet50": (10, 2048),
    "resnet101": (18, 2048),
    "vit_small": (12, 384),
    "vit_base": (46, 768),
}
ASPECT = 4 / 3
BACKWARD = 3  # a training step's cost over that of its forward pass


def operations(method: Paper, images: int) -> dict[str, float]:
    """The floating-point operations of each heavy stage."""
    maps, tuning = method.maps, method.finetune
    billions, channels = next(v for name, v in BACKBONES.items() if maps.backbone.startswith(name))
    per_pixel = billions * 1e9 / 224**2
    width = 4096 if maps.backbone in OWN_BINS else maps.fc_width
    head = 2 * width * (channels * sum(grid**2 for grid in maps.grids) + width)
    is_warped = maps.pooling == "warp"
    per_region = head + is_warped * per_pixel * maps.warp_size**2
    per_image = 0 if is_warped else per_pixel * ASPECT * sum(side**2 for side in maps.scales)
    uncached = 0 if maps.cache else per_image
    shown = 0 if tuning.tuned == "none" else tuning.steps * tuning.images
    has_rpn = method.proposals.source == "none"
    regions = method.features.rpn_boxes if has_rpn else method.proposals.max_boxes
    return {
        "maps": images * (per_image - uncached),
        "finetune": BACKWARD * shown * (uncached / len(maps.scales) + tuning.regions * per_region),
        "features": images * (uncached + regions * per_region),
    }


def cpu_speed() -> float:
    """The operations a second that all cores reach on a product of matrices."""
    matrix, seconds = np.ones((1024, 1024), np.float32), []
    for _ in range(3):
        start = time.perf_counter()
        np.matmul(matrix, matrix)
        seconds.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(seconds)
