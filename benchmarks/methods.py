"""A cold run of each method; the papers' have the settings of experiments/laptop.yaml."""

from collections.abc import Iterator
from typing import get_args

from benchmarks.bench import Bench
from benchmarks.projects import compared
from benchmarks.tables import Table
from rcnn.pipeline.settings import Settings

METHODS = get_args(Settings.model_fields["method"].annotation)


def run(bench: Bench) -> Iterator[Table]:
    runs = {method: bench.cold(f"method={method}") for method in bench.methods or METHODS}
    yield from compared("Methods", runs, chart=True)
