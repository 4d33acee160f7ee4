"""A copy of the cold project whose labels can be changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.bench import WRITTEN, Bench
from benchmarks.examples import write_dataset
from benchmarks.running import Run


@contextmanager
def editable(bench: Bench) -> Iterator[tuple[Path, Path]]:
    """The project, up to date, and its data: DATA's images under their names, with CSV labels."""
    cold = bench.cold()
    with bench.scratch() as folder:
        project, data = cold.copy(folder / "project"), folder / "data"
        write_dataset(data, bench.splits)
        Run(project, data, WRITTEN).wait()
        yield project, data
