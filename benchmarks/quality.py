"""Accuracy, time and memory of a cold run at each `quality`.

python -m benchmarks.quality DATA [QUALITY]... [-S KEY=VALUE]... [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.running import Run
from benchmarks.training import FIGURES
from rcnn.pipeline.files import read_json
from rcnn.pipeline.settings.frugal import PRESETS
from rcnn.stages import paths


def report_run(title: str, project: Path, data: Path, settings: list[str]) -> None:
    run = Run(project, data, settings).wait()
    metrics = read_json(project / paths.METRICS)
    print(
        f"{title:8}",
        *(f"{figure} {100 * metrics[figure]:.1f}" for figure in FIGURES),
        f"{run.seconds:.0f} s, {max(run.peaks.values()) / 2**20:.0f} MiB",
        read_json(project / paths.BACKBONE)["resolution"],
        {k: (round(s), run.peaks.get(k, 0) // 2**20) for k, s in run.durations().items()},
        sep="  ",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("qualities", nargs="*", default=list(PRESETS))
    parser.add_argument("-S", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--keep", type=Path, help="leave the projects in this existing folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for quality in options.qualities:
            project = (options.keep or Path(temporary)).resolve() / quality
            settings = [*options.settings, f"quality={quality}"]
            report_run(quality, project, options.data.resolve(), settings)


if __name__ == "__main__":
    main()
