"""The peer for every training time: timm's own model, on pixels that are ready."""

import time
from collections.abc import Sequence

import timm
import torch

from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.networks.device import Hardware, choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings import Settings

TIMED = 40  # images; the cost depends on their grids alone, which hardly differ


@torch.inference_mode()
def bare_seconds(
    settings: Settings,
    records: Sequence[ImageRecord],
    resolution: Resolution,
    hardware: Hardware,
    batch: int = 1,
) -> float:
    """The mean time of an image's forward pass on all cores, from an even sample."""
    weights = find_weights(settings.backbone, settings.chosen.maps.weights)
    model = timm.create_model(settings.backbone, checkpoint_path=weights, dynamic_img_size=True)
    model.eval().to(hardware.device, hardware.dtype)
    count, wait = min(TIMED, len(records)), torch.get_device_module(hardware.device).synchronize
    sample = [records[i * len(records) // count] for i in range(count)]
    grids, times = [resolution.grid(record.width, record.height) for record in sample], []
    for rows, columns in [*dict.fromkeys(grids), *grids]:  # the first round warms up each shape
        shape = batch, 3, 14 * rows.length, 14 * columns.length
        pixels = torch.randn(shape, dtype=hardware.dtype, device=hardware.device)
        wait()
        start = time.perf_counter()
        for _ in range(rows.tiles * columns.tiles):
            model.forward_features(pixels)
        wait()
        times.append(time.perf_counter() - start)
    return sum(times[-count:]) / count / batch


def against_bare(
    seconds: float,
    images: int,
    settings: Settings,
    records: Sequence[ImageRecord],
    resolution: Resolution,
) -> list[dict[str, str | float]]:
    """A row for each of the CPU's precisions: `seconds` over the backbone's time for `images`."""
    rows: list[dict[str, str | float]] = []
    for dtype in dict.fromkeys([torch.float32, choose_hardware("cpu").dtype]):
        hardware = Hardware(torch.device("cpu"), dtype)
        bare = images * bare_seconds(settings, records, resolution, hardware)
        cells = {"Its seconds": bare, "Ours": seconds, "Ours over it": seconds / bare}
        rows.append({"Bare backbone": str(hardware), "Images": images, **cells})
    return rows
