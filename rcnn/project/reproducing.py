"""Running `dvc repro` on a project."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from rcnn.pipeline.evaluation.metrics import describe
from rcnn.pipeline.files import read_json
from rcnn.pipeline.store import VARIABLE
from rcnn.project.params import project_store
from rcnn.stages import paths


def reproduce(project: Path) -> int:
    """Run DVC with this Python as the stages' `python`, and return its exit status."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    environment = {**os.environ, "PATH": path}
    if os.environ.get(VARIABLE):
        environment[VARIABLE] = str(project_store(project).absolute())
    command = [sys.executable, "-m", "dvc", "repro"]
    with subprocess.Popen(command, cwd=project, env=environment) as dvc:
        # Ctrl-C reaches DVC and the stage too; they end in good order, and then we do.
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return min(abs(dvc.wait()), 1)
        finally:
            signal.signal(signal.SIGINT, before)


def summary(project: Path) -> str:
    """The metrics, and where the results lie."""
    places = [f"Model:    {project / paths.MODEL}", f"Picture:  {project / paths.PICTURE}"]
    return "\n".join(["", describe(read_json(project / paths.METRICS)), "", *places])
