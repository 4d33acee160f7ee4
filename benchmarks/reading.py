"""`rcnn check` against decoding the same images on the same cores, and on ten times the images.

The check is the whole command, start-up included. Decoding is Pillow's, to RGB, in one thread per
core. The larger data set is a temporary folder of links to DATA, so DATA must be a folder with
no data.yaml.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.bench import Bench, Skipped
from benchmarks.commands import medians, rcnn
from benchmarks.tables import Table
from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.parallel import thread_map

BATCH = 16
COPIES = 10


def image_files(data: Path) -> list[str]:
    reading = Reading(data, "auto", "stop")
    return sorted({s.image for split in reading.splits for s in reading.sheets(split) if s.image})


def time_decoding(files: list[str]) -> float:
    def decode(first: int) -> None:
        for file in files[first : first + BATCH]:
            with Image.open(file) as image:
                (image if image.mode == "RGB" else image.convert("RGB")).load()

    start = time.perf_counter()
    list(thread_map(decode, range(0, len(files), BATCH)))
    return time.perf_counter() - start


def run(bench: Bench) -> Iterator[Table]:
    if not bench.data.is_dir():
        raise Skipped("DATA is not a folder.")
    files, repeats, peaks = image_files(bench.data), bench.repeats or 3, {}
    named = bench.settings().data
    splits = f"--train={named.train}", f"--test={named.test}"

    def time_check(data: Path, images: int) -> float:
        cost = rcnn("check", data, "--json", *splits)
        if (found := json.loads(cost.output)["images"]) != images:
            raise RuntimeError(f"rcnn check read {found:,} images, not {images:,}.")
        peaks[images] = cost.peak
        return cost.seconds

    few, many = len(files), COPIES * len(files)
    time_check(bench.data, few)  # fills the file cache for all
    with bench.scratch() as folder:
        for copy in range(COPIES):
            (folder / f"copy{copy}").symlink_to(bench.data)
        timers = {
            "Decoding alone": lambda: time_decoding(files),
            "`rcnn check`": lambda: time_check(bench.data, few),
            "`rcnn check`, ten times the images": lambda: time_check(folder, many),
        }
        times = medians(timers, repeats)
    decoding, check, larger = times.values()
    ratios, marks = (None, check / decoding, larger / check), (None, peaks[few], peaks[many])
    columns = "Work", "Images", "Seconds", "Over the row above", "Peak MiB"
    cells = zip(times, (few, few, many), times.values(), ratios, marks, strict=True)
    rows = [dict(zip(columns, row, strict=True)) for row in cells]
    yield Table("Reading data", rows, f"The median of {repeats} runs.")
