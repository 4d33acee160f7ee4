"""`rcnn predict` on one image, from start to exit, over importing torch and torchvision."""

import sys
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.commands import measure, medians, rcnn
from benchmarks.tables import Table

IMPORT = "import torch, torchvision"


def run(bench: Bench) -> Iterator[Table]:
    project, image, repeats = bench.cold().project, bench.splits["test"][0].file, bench.repeats or 5
    timers = {
        f'`python -c "{IMPORT}"`': lambda: measure(sys.executable, "-c", IMPORT).seconds,
        "`rcnn predict`, one image": lambda: rcnn("predict", project, image).seconds,
    }
    medians(timers, 1)  # fills the file cache
    times = medians(timers, repeats)
    imported = next(iter(times.values()))
    rows = [{"Command": c, "Seconds": t, "Over the import": t / imported} for c, t in times.items()]
    yield Table("Start-up", rows, f"The median of {repeats} runs, taken in turns.")
