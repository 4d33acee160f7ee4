"""The parts of the benchmark, and running one.

A part is a module of this folder with `run(bench: Bench) -> Iterator[Table]`. The first line of its
docstring says what it measures.
"""

import ast
import importlib
import multiprocessing
import sys
import time
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, Skipped
from benchmarks.tables import Table
from rcnn.pipeline.files import write_json

# Cheap parts come first, so that a run cut short has most of its figures.
DEFAULT = [
    "training",
    "thresholds",
    "start_up",
    "photos",
    "edits",
    "selective_search",
    "gpu",
    "sizes",
    "race",
    "throughput",
]
PARTS = [
    *DEFAULT,
    "quality",
    "engines",
    "cluster",
    "methods",
    "features",
    "scales",
    "few_labels",
    "suspects",
    "agreement",
    "reading",
    "predict_memory",
    "warping",
    "faster_rcnn",
    "first_contact",
    "faults",
]


def summary(name: str) -> str:
    """Read from the source, since importing every part would take seconds."""
    source = Path(__file__).with_name(f"{name}.py").read_text("utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]


def run_part(name: str, bench: Bench, about: dict[str, Any], file: Path) -> bool:
    """Print a part's tables and save them in `file`, and say whether it succeeded.

    It gets a process of its own, so that its threads, its memory and its crash touch no other.
    """
    process = multiprocessing.get_context("spawn").Process(
        target=_report, args=(name, bench, about, file)
    )
    start = time.perf_counter()
    process.start()
    process.join()
    print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if process.exitcode:
        print(Table(name, note=f"Failed, with status {process.exitcode}.").markdown(), flush=True)
    return not process.exitcode


def _report(name: str, bench: Bench, about: dict[str, Any], file: Path) -> None:
    tables = []

    def show(table: Table) -> None:
        print(table.markdown(), flush=True)
        tables.append(asdict(table))
        write_json(file, {"about": about, "tables": tables}, indent=1)

    try:
        for table in importlib.import_module(f"benchmarks.{name}").run(bench):
            show(table)
    except Skipped as reason:
        show(Table(name, note=f"Skipped: {reason}"))
    except Exception:
        sys.exit(traceback.format_exc())
