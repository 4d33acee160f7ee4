"""The speed of a loaded `Detector`, in a process that does nothing else."""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.commands import measure

SCRIPT = """
import sys, time
from rcnn import Detector
from rcnn.pipeline.memory import keep_freed_memory
keep_freed_memory()
detect, files = Detector.load(sys.argv[1]), sys.argv[2:]
detect(files[:4])
start = time.perf_counter()
detect(files)
print((time.perf_counter() - start) / len(files))
"""


def seconds_an_image(project: Path, files: Sequence[Path]) -> float:
    """On all cores, with decoding, without start-up, and with `rcnn predict`'s allocator."""
    return float(measure(sys.executable, "-c", SCRIPT, project, *files).output.split()[-1])
