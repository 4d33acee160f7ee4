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
SEARCHES = {"selective_search": 1e9, "opencv": 6e10}  # what an image's search costs as much as
ASPECT = 4 / 3
BACKWARD = 3  # a training step's cost over that of its forward pass


def operations(method: Paper, images: int) -> dict[str, float]:
    """The floating-point operations of each heavy stage."""
    maps, tuning = method.maps, method.finetune
    per_pixel, widths = _backbone(method)[0] * 1e9 / 224**2, _widths(method)
    head = 2 * widths["fc6"] * (widths["pool5"] + widths["fc7"])
    is_warped = maps.pooling == "warp"
    per_region = head + is_warped * per_pixel * maps.warp_size**2
    per_image = 0 if is_warped else per_pixel * ASPECT * sum(side**2 for side in maps.scales)
    uncached = 0 if maps.cache else per_image
    shown = 0 if tuning.tuned == "none" else tuning.steps * tuning.images
    return {
        "proposals": images * SEARCHES.get(method.proposals.source, 0),
        "maps": images * (per_image - uncached),
        "finetune": BACKWARD * shown * (uncached / len(maps.scales) + tuning.regions * per_region),
        "features": images * (uncached + _regions(method) * per_region),
    }


def feature_bytes(method: Paper, images: int) -> int:
    """The most that the regions' vectors take, in the store and in their files together."""
    values = sum(_widths(method)[layer] for layer in method.features.columns().values())
    return 2 * images * _regions(method) * values * 2


def _backbone(method: Paper) -> tuple[float, int]:
    return next(v for name, v in BACKBONES.items() if method.maps.backbone.startswith(name))


def _widths(method: Paper) -> dict[str, int]:
    width = 4096 if method.maps.backbone in OWN_BINS else method.maps.fc_width
    pool5 = _backbone(method)[1] * sum(grid**2 for grid in method.maps.grids)
    return {"pool5": pool5, "fc6": width, "fc7": width}


def _regions(method: Paper) -> int:
    has_rpn = method.proposals.source == "none"
    return method.features.rpn_boxes if has_rpn else method.proposals.max_boxes


def cpu_speed() -> float:
    """The operations a second that all cores reach on a product of matrices."""
    matrix, seconds = np.ones((1024, 1024), np.float32), []
    for _ in range(3):
        start = time.perf_counter()
        np.matmul(matrix, matrix)
        seconds.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(seconds)
