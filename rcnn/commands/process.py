"""Shortening the start and the end of a process that is ours alone."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

BLAS = "scipy.linalg.cython_blas"  # Numba imports it if it can; none of our kernels uses it


@contextmanager
def quick_start() -> Iterator[None]:
    """Import and load in here. What that makes stays, so looking for garbage in it is wasted."""
    if is_hidden := BLAS not in sys.modules:
        sys.modules[BLAS] = None  # type: ignore[assignment]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        if is_hidden:
            del sys.modules[BLAS]


@contextmanager
def quick_exit() -> Iterator[None]:
    """After a SystemExit in here, threads are joined and exit handlers run, but no more.

    Unloading torch takes up to a second, in which a stage's input could also change unnoticed.
    """
    status: object = "unknown"

    @atexit.register  # before the libraries' handlers, so it runs after them
    def leave() -> None:
        if isinstance(status, int):
            with suppress(OSError):  # the interpreter then tries again, and reports it
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(status)

    try:
        yield
    except SystemExit as ending:
        status = ending.code or 0
        raise
