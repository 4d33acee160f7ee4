"""Time and memory of every command, of `dvc repro` and of Python, on the projects of `sizes`."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.commands import CommandFailed, Cost, measure, rcnn
from benchmarks.examples import copied, examples_of
from benchmarks.sizes import Case, cases
from benchmarks.tables import Cell, Table
from rcnn.stages import paths
from rcnn.stages.dataset import load

EXPORTABLE = "frugal_rcnn", "faster_rcnn"  # the others have no RPN
PYTHON = """
import sys
from rcnn import Detector
Detector.load(sys.argv[1])(sys.argv[2:])
"""


def steps(case: Case, folder: Path) -> dict[str, Callable[[], Cost]]:
    """In an order in which each finds what it needs. They work on a copy of the project."""
    settings, images, found = case.cold.settings, folder / "images", folder / "found.json"
    dataset, project = load(case.data, settings), case.cold.copy(folder / "project")
    files = [copied(example, images).file for example in examples_of(dataset.test, dataset.root)]
    # Alone, the model does not know these images as its project's, which `suggest` would leave out.
    model = folder / "model" / paths.MODEL.name
    model.parent.mkdir()
    model.write_bytes((project / paths.MODEL).read_bytes())
    weights = ["--weights", named] if (named := settings.frugal_rcnn.maps.weights) else []
    nms = f"-S{settings.method}.detect.nms_iou={settings.chosen.detect.nms_iou * 0.8}"
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

    def repro(*before: str) -> Cost:
        rcnn(*before, "--project", project)
        return measure(
            sys.executable, "-m", "dvc", "repro", cwd=project, env=os.environ | {"PATH": path}
        )

    commands = {
        "`rcnn check`": lambda: rcnn("check", case.data),
        "`rcnn propose`": lambda: rcnn("propose", images, "-o", folder / "boxes.json"),
        "`rcnn predict`": lambda: rcnn(
            "predict", project, *(dataset.root / name for name in dataset.test.objects), "-o", found
        ),
        "`Detector`, in Python": lambda: measure(sys.executable, "-c", PYTHON, project, *files),
        "`rcnn score`": lambda: rcnn("score", case.data, found),
        "`rcnn suggest`": lambda: rcnn("suggest", model, images, *weights),
        "`rcnn export`": lambda: rcnn("export", project, "-o", folder / "model.onnx"),
        "`dvc repro`, nothing changed": lambda: repro("train"),
        "`dvc repro`, an NMS setting": lambda: repro("init", nms),
        "`rcnn compare`": lambda: rcnn("compare", case.cold.project, project),
        "`rcnn curve`": lambda: rcnn("curve", "--project", project),
    }
    if settings.method not in EXPORTABLE:
        del commands["`rcnn export`"]
    return commands


def run(bench: Bench) -> Iterator[Table]:
    failures = []
    for title, found in cases(bench):
        for case in found:
            rows: list[dict[str, Cell]] = [
                {
                    "Feature": "`rcnn train`",
                    "Seconds": case.cold.seconds,
                    "Peak MiB": case.cold.peak,
                }
            ]
            with bench.scratch() as folder:
                for name, step in steps(case, folder).items():
                    try:
                        cost = step()
                    except CommandFailed as failure:
                        failures.append(failure)
                        rows.append({"Feature": name, "Failed": str(failure).splitlines()[-1]})
                    else:
                        peak = None if "repro" in name else cost.peak  # DVC's own says little
                        rows.append({"Feature": name, "Seconds": cost.seconds, "Peak MiB": peak})
            note = "Each includes start-up. Those that take images get the test fifth."
            yield Table(f"{title}: features on {case.count:,}", rows, note)
    if failures:
        raise ExceptionGroup("Some features failed", failures)
