"""Backbone maps on CUDA, over the bare bfloat16 backbone at its best batch size."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice
from typing import Any

import torch

from benchmarks.backbone import bare_seconds
from benchmarks.bench import Bench, Skipped
from benchmarks.tables import Table
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.pipeline.networks.device import Hardware, choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings.frugal import PRESETS

BATCHES = 16, 32, 64, 128, 256


def run(bench: Bench) -> Iterator[Table]:
    if not torch.cuda.is_available():
        raise Skipped("this machine has no CUDA GPU.")
    hardware = choose_hardware("cuda", "bfloat16")
    yield compare(bench, hardware, BATCHES, torch.cuda.get_device_name())


def compare(bench: Bench, hardware: Hardware, batches: Sequence[int], device: str) -> Table:
    keep_freed_memory()
    settings, count = bench.settings(), bench.images or 2000
    records = list(islice(cycle(bench.dataset.images), count))
    resolution, bare = Resolution(patches=PRESETS[settings.quality].patches), {}
    for batch in batches:
        with suppress(torch.OutOfMemoryError):
            bare[batch] = bare_seconds(settings, records, resolution, hardware, batch)
    best = min(bare, key=bare.__getitem__)
    weights = find_weights(settings.backbone, settings.chosen.maps.weights)
    backbone = Backbone(settings.backbone, weights, resolution, hardware)

    def streamed(load: Callable[[Any], Any], items: Sequence[Any]) -> float:
        start = time.perf_counter()
        for _ in backbone.stream(load, items):
            pass
        return (time.perf_counter() - start) / count

    files = [bench.dataset.root / record.name for record in records]
    times = {f"Bare, batches of {batch}": seconds for batch, seconds in bare.items()}
    times["Ours, from files, first pass"] = streamed(read_image, files)
    times["Ours, from files"] = streamed(read_image, files)
    decoded = list(thread_map(read_image, files))
    times["Ours, from decoded images"] = streamed(lambda image: image, decoded)
    rows = [
        {"Maps": title, "Milliseconds an image": 1000 * t, "Over the best bare": t / bare[best]}
        for title, t in times.items()
    ]
    note = f"{device}; {count:,} images of {resolution.patches} cells. Ours end in host memory."
    return Table("Backbone maps on a GPU", rows, note)
