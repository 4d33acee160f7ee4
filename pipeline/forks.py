"""Work in forked processes, for code whose many small steps would queue for Python's lock."""

import mmap
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from threading import Thread, get_native_id
from typing import Any

Submit = Callable[..., Future[Any]]

_function: Callable[..., Any]  # in a forked worker
_is_allowed = False


def allow_forks() -> None:
    """Say that this process is ours alone. Another program's may hold what a fork cannot use:
    torch refuses to compute gradients in a fork once its parent has."""
    global _is_allowed
    _is_allowed = sys.platform == "linux"  # elsewhere, system libraries do not survive a fork


def forks_are_allowed() -> bool:
    return _is_allowed


@contextmanager
def workers_for(function: Callable[..., Any], count: int, fork: bool) -> Iterator[Submit]:
    """What submits arguments to `function`, in `count` threads or forks.

    A fork sees this process as it is at the first submission, apart from `shared_bytes`. It keeps
    to one core, and ends with this process, however that ends.
    """
    pool: ProcessPoolExecutor | ThreadPoolExecutor
    threads: list[int] = []
    if fork and count > 1:
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin, (function,))
        function = _call
    else:
        pool = ThreadPoolExecutor(count, initializer=lambda: threads.append(get_native_id()))
    try:
        yield partial(pool.submit, function)
    except BrokenProcessPool:
        raise MemoryError from None  # for which the system kills a process
    finally:
        pool.shutdown(cancel_futures=True)
        _outlive(threads)


def shared_bytes(count: int) -> mmap.mmap:
    """Zeros that later forks share. They take no room in /dev/shm, of which Docker gives little."""
    return mmap.mmap(-1, count)


def _outlive(threads: list[int]) -> None:
    """Wait until Linux has ended these threads, which is later than Python's `join` returns.

    In between, MKL frees a thread's buffers under a lock. A fork made then has the lock taken for
    good, and hangs in a matrix product.
    """
    while any(os.path.exists(f"/proc/self/task/{thread}") for thread in threads):
        time.sleep(0.0002)


def _begin(function: Callable[..., Any]) -> None:
    global _function
    _function = function
    os.environ["RCNN_CORES"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too
    Thread(target=_end_with_parent, daemon=True).start()


def _call(*arguments: object) -> Any:
    return _function(*arguments)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
