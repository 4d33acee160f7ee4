"""Running one stage, so that DVC never records its result against other inputs than it had."""

import importlib
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import PARTIAL
from rcnn.pipeline.fingerprint import source_files
from rcnn.pipeline.memory import keep_freed_memory
from rcnn.project import documents, graph
from rcnn.project.forecasting import warn_of_hours
from rcnn.project.params import read_settings
from rcnn.project.receipts import check_receipts, declared_values, write_receipt
from rcnn.project.watching import changed_between, to_watch
from rcnn.stages import paths

HERE = Path()
LOCK = Path("cache/stage.lock")


def run_stage(name: str, started: float) -> None:
    """Run a stage in the working directory; `started` is a time before its code was read.

    DVC hashes a stage's inputs after it has run. An input edited meanwhile would be recorded
    as the source of the old result, so such a run fails, and the next one mends it.
    """
    values, settings = declared_values(name), read_settings(HERE)
    _check_code(name)
    if name == "evaluate":  # it runs after any edit of the parameters
        check_receipts()
    keep_freed_memory()
    with stage_lock():
        _clear_outputs(name)
        warn_of_hours(name, settings)
        sources = importlib.import_module(f"rcnn.stages.{name}").run(settings) or []
        write_receipt(name, values)
    code = source_files(*graph.modules(name)).values()
    changed_file, now = (
        changed_between([*code, *sources], started, time.time()),
        declared_values(name),
    )
    if changed := changed_file or next(
        (key for key in values if now.get(key) != values[key]), None
    ):
        raise InputError(f"{changed} changed while the {name} stage ran; run again.")
    if graph.STAGES[name].watches:
        covered = Path(settings.data.path) if name == "dataset" else None
        if (watched := to_watch(HERE, sources, covered)) != graph.read_watched(HERE).get(name):
            graph.write_graph(HERE, {name: watched})


@contextmanager
def stage_lock() -> Iterator[None]:
    """Keep other stages of this project out; one whose DVC was killed may still be writing."""
    lock = FileLock(LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for a stage that is still running in this project...", flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _check_code(name: str) -> None:
    """Stop unless DVC knows all the code that is about to run."""
    if graph.is_checkout(HERE):
        listed = graph.read_graph(HERE).get(name, {}).get("deps", ())
        current = set(graph.entry(name, HERE)["deps"]) <= set(listed)
    else:
        stamps = documents.load(Path(graph.STAMPS)) if Path(graph.STAMPS).exists() else {}
        names = graph.STAGES if name == "dataset" else [name]
        current = all(stamps.get(n) == graph.stamp(n) for n in names)
    if not current:
        raise InputError(
            f"rcnn's code is not the one that {graph.FILE} was written for; run `rcnn train` in "
            f"{HERE.resolve()}, or `rcnn init` there and then DVC again."
        )


def _clear_outputs(name: str) -> None:
    for out in graph.STAGES[name].outs:
        if out.is_dir():
            shutil.rmtree(out)
        for leftover in out.parent.glob(PARTIAL):
            leftover.unlink()
    for leftover in paths.RESULTS.glob(PARTIAL):
        leftover.unlink()
