"""What all peers do alike: read a job, predict in their fastest way, and write the results.

    python -m benchmarks.peers.NAME JOB

JOB is a JSON file of a `Job`. The results go into the working directory.
"""

import ctypes
import json
import platform
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import torch

RESULT = "result.json"
MIN_SCORE = 0.001  # for accuracy
USUAL_SCORE = 0.5  # for speed, where fewer boxes reach NMS
TRIAL_RUNS = 3
TRIAL_IMAGES = 2  # for each core

Found = dict[str, list[Any]]  # boxes, scores, and labels as indices of classes
Detect = Callable[[str], Found]
Train = Callable[["Job"], Iterator[tuple[float, Path]]]  # at each point: the time, and the weights
Load = Callable[["Job", Path, bool, float], Detect]  # from weights, bfloat16, and the lowest score


@dataclass(frozen=True)
class Job:
    """Train from `weights` for `seconds`; with no seconds, time prediction with `weights`."""

    classes: list[str]
    test: list[str]  # files
    weights: str
    cores: int
    has_bfloat16: bool
    train: list[dict[str, Any]] = field(default_factory=list)  # file, size, boxes and labels
    seconds: float = 0
    points: int = 1

    @property
    def precisions(self) -> list[bool]:
        """Whether to use bfloat16: the choices worth trying."""
        return [False, True] if self.has_bfloat16 else [False]

    def due(self, point: int) -> float:
        return self.seconds * point / self.points


def precision_name(bfloat16: bool) -> str:
    return "bfloat16" if bfloat16 else "float32"


def in_bfloat16(module: torch.nn.Module) -> None:
    """Run a module's layers under autocast. Its outputs stay float32, and so do all boxes."""
    forward = module.forward

    def mixed(inputs: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16):
            return _float32(forward(inputs))

    module.forward = mixed


def _float32(outputs: Any) -> Any:
    if isinstance(outputs, torch.Tensor):
        return outputs.float()
    if isinstance(outputs, dict):
        return {name: _float32(part) for name, part in outputs.items()}
    return [_float32(part) for part in outputs]


def best_time(work: Callable[[], object]) -> float:
    """The least of a few runs, so that neither the first call nor other load decides a trial."""
    return min(timeit.repeat(work, number=1, repeat=TRIAL_RUNS))


class Predictor:
    """A detector for each of `workers` threads, which share the cores."""

    def __init__(self, load: Callable[[], Detect], workers: int, cores: int) -> None:
        self.idle: SimpleQueue[Detect] = SimpleQueue()
        for _ in range(workers):
            self.idle.put(load())
        self.threads = cores // workers
        self.pool = ThreadPoolExecutor(workers)

    def __call__(self, files: Sequence[str]) -> list[Found]:
        return list(self.pool.map(self._detect, files))

    def _detect(self, file: str) -> Found:
        torch.set_num_threads(self.threads)
        detect = self.idle.get()
        try:
            with torch.inference_mode():
                return detect(file)
        finally:
            self.idle.put(detect)


def predictor(
    job: Job, load: Load, weights: Path, score: float, way: tuple[bool, int]
) -> Predictor:
    return Predictor(lambda: load(job, weights, way[0], score), way[1], job.cores)


def fastest_way(job: Job, load: Load, weights: Path) -> tuple[bool, int]:
    """Whether to predict in bfloat16, and on how many images at once."""
    files = [job.test[i % len(job.test)] for i in range(TRIAL_IMAGES * job.cores)]

    def cost(way: tuple[bool, int]) -> float:
        predict = predictor(job, load, weights, USUAL_SCORE, way)
        return best_time(lambda: predict(files))

    return min(((low, workers) for low in job.precisions for workers in {1, job.cores}), key=cost)


def timed_prediction(job: Job, load: Load) -> dict[str, Any]:
    way = fastest_way(job, load, Path(job.weights))
    predict = predictor(job, load, Path(job.weights), USUAL_SCORE, way)
    predict(job.test[: 2 * job.cores])
    start = time.perf_counter()
    predict(job.test)
    seconds = (time.perf_counter() - start) / len(job.test)
    sharing = "all cores on an image" if way[1] == 1 else "an image per core"
    return {"seconds": seconds, "way": f"{precision_name(way[0])}, {sharing}"}


def trained(job: Job, train: Train, load: Load) -> list[dict[str, Any]]:
    """Each point's time, weights and detections. Those are made afterwards, off the clock."""
    points = list(train(job))
    way = fastest_way(job, load, points[-1][1])
    return [
        {
            "seconds": seconds,
            "weights": weights.name,
            "found": predictor(job, load, weights, MIN_SCORE, way)(job.test),
        }
        for seconds, weights in points
    ]


def serve(train: Train, load: Load) -> None:
    job = Job(**json.loads(Path(sys.argv[1]).read_bytes()))
    if platform.libc_ver()[0] == "glibc":  # keeping freed memory speeds up our stages too
        for option, value in (-3, 32 * 2**20), (-1, 2**30):  # M_MMAP_THRESHOLD, M_TRIM_THRESHOLD
            ctypes.CDLL(None).mallopt(option, value)
    torch.set_num_threads(job.cores)
    result = trained(job, train, load) if job.seconds else timed_prediction(job, load)
    Path(RESULT).write_text(json.dumps(result))
