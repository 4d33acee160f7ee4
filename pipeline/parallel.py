"""Per-image work on all cores, in order, with progress."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

from tqdm import tqdm

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.forks import Submit, workers_for

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """The number of cores that this process may use, or fewer if RCNN_CORES says so."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    limit = os.environ.get("RCNN_CORES") or str(count)
    if not limit.isdecimal() or not int(limit):
        raise InputError(f"RCNN_CORES must be a whole number from 1; found {limit!r}.")
    return min(count, int(limit))


def thread_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    ahead: int = 0,
) -> Generator[Result, None, None]:
    """Yield `function(item)` in order, from `workers` threads (default: one per core).

    At most two results per worker, plus `ahead`, wait in memory. Threads pay only where
    `function` releases the GIL, as torch, Pillow, OpenCV and our Numba kernels do.
    """
    workers = workers or core_count()
    if workers == 1 and not ahead:
        yield from map(function, items)
        return
    with workers_for(function, workers, fork=False) as submit:
        yield from in_order(submit, items, 2 * workers + ahead)


def in_order(submit: Submit, items: Iterable[Any], limit: int) -> Generator[Any, None, None]:
    """Each item's result, with at most `limit` submitted and not yet taken."""
    pending: deque[Future[Any]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= limit:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def progress(items: Iterable[Item], title: str, total: int, unit: str = "image") -> Iterable[Item]:
    """Show a bar with the time left on standard error, once the work has lasted a second."""
    interval = 0.2 if sys.stderr.isatty() else 10  # a log file gets a line now and then
    return tqdm(items, title, total, unit=unit, delay=1, mininterval=interval, maxinterval=60)
