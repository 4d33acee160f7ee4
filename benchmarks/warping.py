"""R-CNN's warping and extraction, against the bare backbone on as many ready crops.

Ours runs as in the `features` stage, decoding included but not writing. The peer is timm's model,
in the same precision and memory format, at the fastest of three batch sizes, with all cores on a
batch or with a batch per core.
"""

import itertools
import time
from collections.abc import Iterator

import timm
import torch

from benchmarks.bench import Bench
from benchmarks.tables import Table
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.data.photos import as_photo
from rcnn.pipeline.detection.rules import Architecture, PaperRules
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.pipeline.networks.device import choose_hardware, torch_threads
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers.describing import PaperDescriber
from rcnn.pipeline.papers.network import PaperNetwork
from rcnn.pipeline.parallel import core_count, thread_map
from rcnn.pipeline.proposals.fractions import search

BATCHES = (16, 48, 128)


def run(bench: Bench) -> Iterator[Table]:
    method = bench.settings().rcnn
    keep_freed_memory()
    hardware, weights = choose_hardware("cpu"), find_weights(method.maps.backbone, None)
    architecture = Architecture(maps=method.maps, classes=20, refines=False, rpn=None)
    network = PaperNetwork(architecture)
    network.load_pretrained(weights)
    arrays = {f"network.{name}": value.numpy() for name, value in network.state_dict().items()}
    rules = PaperRules(architecture=architecture, features=method.features)
    describe = PaperDescriber(arrays, rules, hardware)
    files = [example.file for example in bench.test_examples(12)]
    how = method.proposals.model_dump(exclude={"file"})
    boxes = {file: search(as_photo(file), **how) for file in files}
    crops = sum(map(len, boxes.values()))

    with torch_threads(1):
        for _ in range(2):  # the first round warms up
            start = time.perf_counter()
            list(thread_map(lambda file: describe(read_image(file), boxes[file]), files))
            ours = (time.perf_counter() - start) / crops

    bare = timm.create_model(method.maps.backbone, checkpoint_path=weights).eval()
    bare.to(hardware.dtype, memory_format=torch.channels_last)

    @torch.inference_mode()
    def forward(batch: torch.Tensor) -> None:
        bare(batch)

    times = []
    for count, workers in itertools.product(BATCHES, (1, core_count())):
        batch = torch.randn(count, *[method.maps.warp_size] * 2, 3, dtype=hardware.dtype)
        batches = [batch.permute(0, 3, 1, 2)] * (workers * max(1, crops // count // workers))
        with torch_threads(core_count() // workers):
            for some in batches[:workers], batches:
                start = time.perf_counter()
                list(thread_map(forward, some, workers))
        times.append((time.perf_counter() - start) / (len(batches) * count))
    rows = [
        {"Crops": title, "Milliseconds each": 1000 * seconds, "Over the bare": seconds / min(times)}
        for title, seconds in (("Bare backbone", min(times)), ("Ours", ours))
    ]
    yield Table("R-CNN's warping", rows, f"{crops:,} crops ({hardware}).")
