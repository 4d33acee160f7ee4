"""The time and memory of a command."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import psutil

SAMPLE_SECONDS = 0.05


class CommandFailed(RuntimeError):
    """Its message ends with what the command wrote on standard error."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: float  # MiB, of the command's own process
    resident: list[float]  # MiB, every SAMPLE_SECONDS
    output: str


def memory(pid: int) -> tuple[float, float]:
    """A process's resident MiB now and at most so far, or zeros once it has ended.

    Only Linux keeps the high-water mark. That of `getrusage` would start from the parent's size.
    """
    try:
        now = psutil.Process(pid).memory_info().rss / 2**20
        status = Path(f"/proc/{pid}/status").read_text() if sys.platform == "linux" else ""
    except (psutil.Error, OSError):
        return 0.0, 0.0
    mark = re.search(r"VmHWM:\s*(\d+)", status)
    return now, int(mark[1]) / 1024 if mark else now


def measure(*command: object, **options: Any) -> Cost:
    """Run a command from start to exit. The options are those of `Popen`."""
    words, samples, ended = [str(word) for word in command], [], threading.Event()
    start = time.perf_counter()
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as process:

        def watch() -> None:
            while not ended.wait(SAMPLE_SECONDS):
                samples.append(memory(process.pid))

        threading.Thread(target=watch, daemon=True).start()
        output, errors = process.communicate()
        seconds = time.perf_counter() - start
        ended.set()
    if process.returncode:
        raise CommandFailed(f"{' '.join(words[:8])} failed:\n{output[-2000:]}{errors[-4000:]}")
    peak = max((mark for _, mark in samples), default=0.0)
    return Cost(seconds, peak, [now for now, _ in samples if now], output)


def rcnn(*arguments: object, **options: Any) -> Cost:
    return measure(sys.executable, "-m", "rcnn", *arguments, **options)


def medians(timers: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """Each timer's median. Taking turns exposes all to the same changes in the machine's load."""
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(repeats)]
    return {name: median(times[name] for times in rounds) for name in timers}
