"""R-CNN's warping and extraction, against the bare backbone on as many ready crops.

    python -m benchmarks.warping FOLDER [--images 12] [-S KEY=VALUE]...

Ours runs as in the `features` stage, decoding included but not writing. The peer is timm's model,
in the same precision and memory format, at the fastest of three batch sizes, with all cores on a
batch or with a batch per core.
"""

import argparse
import itertools
import time
from pathlib import Path

import timm
import torch

from benchmarks.faster_rcnn import LAPTOP
from rcnn.pipeline.data.images import find_images, read_image
from rcnn.pipeline.detection.rules import Architecture, PaperRules
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.pipeline.networks.device import choose_hardware, torch_threads
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers.describing import PaperDescriber
from rcnn.pipeline.papers.network import PaperNetwork
from rcnn.pipeline.parallel import core_count, thread_map
from rcnn.pipeline.proposals.fractions import search
from rcnn.project.params import apply_changes, read_changes

BATCHES = (16, 48, 128)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=12)
    parser.add_argument("-S", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    method = apply_changes(Path("no project"), read_changes(LAPTOP, options.settings))[1].rcnn
    keep_freed_memory()
    hardware, weights = choose_hardware("cpu"), find_weights(method.maps.backbone, None)
    architecture = Architecture(maps=method.maps, classes=20, refines=False, rpn=None)
    network = PaperNetwork(architecture)
    network.load_pretrained(weights)
    arrays = {f"network.{name}": value.numpy() for name, value in network.state_dict().items()}
    rules = PaperRules(architecture=architecture, features=method.features)
    describe = PaperDescriber(arrays, rules, hardware)
    files = find_images([options.folder])[: options.images]
    how = method.proposals.model_dump(exclude={"file"})
    boxes = {file: search(read_image(file), **how) for file in files}
    crops = sum(map(len, boxes.values()))

    with torch_threads(1):
        for _ in range(2):  # the first round warms up
            start = time.perf_counter()
            list(thread_map(lambda file: describe(read_image(file), boxes[file]), files))
            ours = (time.perf_counter() - start) / crops

    bare = timm.create_model(method.maps.backbone, checkpoint_path=weights).eval()
    bare.to(hardware.dtype, memory_format=torch.channels_last)

    @torch.inference_mode()
    def run(batch: torch.Tensor) -> None:
        bare(batch)

    times = []
    for count, workers in itertools.product(BATCHES, (1, core_count())):
        batch = torch.randn(count, *[method.maps.warp_size] * 2, 3, dtype=hardware.dtype)
        batches = [batch.permute(0, 3, 1, 2)] * (workers * max(1, crops // count // workers))
        with torch_threads(core_count() // workers):
            for some in batches[:workers], batches:
                start = time.perf_counter()
                list(thread_map(run, some, workers))
        times.append((time.perf_counter() - start) / (len(batches) * count))
    print(f"{crops} crops ({hardware}): ours {1e3 * ours:.2f} ms, bare {1e3 * min(times):.2f} ms")
    print(f"ratio {ours / min(times):.2f}")


if __name__ == "__main__":
    main()
