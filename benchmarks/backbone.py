"""The peer for every training time: timm's own model, on pixels that are ready."""

import time
from collections.abc import Sequence

import timm
import torch

from rcnn.pipeline.networks.backbone import grid_shape
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.settings import Settings

TIMED = 40  # images; the cost depends on their grids alone, which hardly differ


@torch.inference_mode()
def bare_seconds(sizes: Sequence[tuple[int, int]], count: int) -> dict[str, float]:
    """By precision, the time of `count` forward passes on all cores, from an even sample."""
    name = Settings().frugal_rcnn.maps.backbone
    weights = find_weights(name, None)
    model = timm.create_model(name, checkpoint_path=weights, dynamic_img_size=True).eval()
    sample = [sizes[i * len(sizes) // TIMED] for i in range(TIMED)]
    grids = [grid_shape(*size, Settings().patches) for size in sample]
    seconds = {}
    for dtype in dict.fromkeys([torch.float32, choose_hardware("cpu").dtype]):
        model.to(dtype)
        times = []
        for rows, columns in grids * 2:  # the first round warms up each shape
            pixels = torch.randn(1, 3, 14 * rows, 14 * columns, dtype=dtype)
            start = time.perf_counter()
            model.forward_features(pixels)
            times.append(time.perf_counter() - start)
        seconds[str(dtype).removeprefix("torch.")] = sum(times[TIMED:]) / TIMED * count
    return seconds
