"""A project after its cold run, and copies of it to edit."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.tables import Cell, Point, Table, accuracy
from rcnn.pipeline.files import read_json
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings import Settings
from rcnn.project.params import read_settings
from rcnn.stages import paths

LINKED_FROM = 2**18  # bytes; only DVC's small files are ever rewritten in place


@dataclass(frozen=True)
class Cold:
    """What `rcnn train` made and cost, from an empty store. Parts leave the project as it is."""

    project: Path
    seconds: float
    durations: dict[str, float]  # by stage
    peaks: dict[str, float]  # MiB, by stage

    @property
    def settings(self) -> Settings:
        return read_settings(self.project)

    @property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.project / paths.METRICS)

    @property
    def peak(self) -> float:
        return max(self.peaks.values())

    @property
    def resolution(self) -> Resolution | None:
        """None for the papers' methods."""
        if self.settings.method != "frugal_rcnn":
            return None
        return Resolution(**read_json(self.project / paths.BACKBONE)["resolution"])

    def cells(self) -> dict[str, Cell]:
        cells: dict[str, Cell] = {**accuracy(self.metrics), "Seconds": self.seconds}
        cells["Peak MiB"] = self.peak
        if grid := self.resolution:
            tiled = f"cells of {grid.cell_pixels} pixels"
            cells["Resolution"] = tiled if grid.cell_pixels else f"{grid.patches:,} cells"
        return cells

    def curve(self) -> dict[str, list[Point]]:
        settings, score = self.settings, self.metrics["mAP50"]
        name = settings.quality if self.resolution else f"method {settings.method}"
        return {} if score is None else {f"rcnn, {name}": [(self.seconds, 100 * score)]}

    def copy(self, folder: Path) -> Path:
        return shutil.copytree(self.project, folder, symlinks=True, copy_function=_link_if_large)


def _link_if_large(source: str, target: str) -> None:
    is_large = os.path.getsize(source) >= LINKED_FROM and not source.endswith((".lock", ".yaml"))
    (os.link if is_large else shutil.copy2)(source, target)


def compared(title: str, runs: dict[str, Cold], note: str = "", chart: bool = False) -> list[Table]:
    """The runs' totals, and their time and memory by stage."""
    curves = {name: points for run in runs.values() for name, points in run.curve().items()}
    totals = [{"Run": name, **run.cells()} for name, run in runs.items()]
    seconds = [{"Run": name, **run.durations} for name, run in runs.items()]
    peaks = [{"Run": n, **{s: r.peaks.get(s) for s in r.durations}} for n, r in runs.items()]
    return [
        Table(title, totals, note, curves if chart else {}),
        Table(f"{title}: seconds by stage", seconds),
        Table(f"{title}: peak MiB by stage", peaks),
    ]
