"""The peer for every training time: timm's own model, on pixels that are ready."""

import time
from collections.abc import Sequence

import timm
import torch

from rcnn.pipeline.learning.fitting import WHOLE
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings import Settings

TIMED = 40  # images; the cost depends on their grids alone, which hardly differ


@torch.inference_mode()
def bare_seconds(
    sizes: Sequence[tuple[int, int]], count: int, resolution: Resolution = WHOLE[0]
) -> dict[str, float]:
    """By precision, the time of `count` forward passes on all cores, from an even sample."""
    name = Settings().backbone
    weights = find_weights(name, None)
    model = timm.create_model(name, checkpoint_path=weights, dynamic_img_size=True).eval()
    sample = [sizes[i * len(sizes) // TIMED] for i in range(TIMED)]
    grids = [resolution.grid(*size) for size in sample]
    seconds = {}
    for dtype in dict.fromkeys([torch.float32, choose_hardware("cpu").dtype]):
        model.to(dtype)
        times = []
        for rows, columns in grids * 2:  # the first round warms up each shape
            pixels = torch.randn(1, 3, 14 * rows.cells, 14 * columns.cells, dtype=dtype)
            start = time.perf_counter()
            model.forward_features(pixels)
            times.append(time.perf_counter() - start)
        seconds[str(dtype).removeprefix("torch.")] = sum(times[TIMED:]) / TIMED * count
    return seconds
