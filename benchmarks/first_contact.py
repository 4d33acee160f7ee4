"""`make` in a fresh clone, once it is installed, against the bare backbone on 400 images."""

import os
from collections.abc import Iterator

from benchmarks.backbone import against_bare
from benchmarks.bench import ROOT, Bench
from benchmarks.commands import measure
from benchmarks.tables import Table
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.learning.fitting import WHOLE
from rcnn.pipeline.settings import Settings
from rcnn.stages import paths

IMAGES = 400


def run(bench: Bench) -> Iterator[Table]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with bench.scratch() as clone:
        measure("git", "clone", "--quiet", ROOT, clone)
        measure("make", "setup", cwd=clone, env=environment)
        seconds = measure("make", cwd=clone, env=environment).seconds
        records = load_records(clone / paths.IMAGES)
    yield Table(
        "`make`, once installed", against_bare(seconds, IMAGES, Settings(), records, WHOLE[0])
    )
