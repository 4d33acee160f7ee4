"""Accuracy, time and memory of a cold run at each `quality`."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.projects import compared
from benchmarks.tables import Table


def run(bench: Bench) -> Iterator[Table]:
    runs = {quality: bench.cold(f"quality={quality}") for quality in bench.qualities}
    yield from compared("Quality", runs, chart=True)
