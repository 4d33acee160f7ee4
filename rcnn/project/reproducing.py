"""Running `dvc repro` on a project, also after one that was killed."""

import json
import os
import shutil
import sys
from contextlib import chdir
from pathlib import Path

from dvc.cli import main as dvc
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from voluptuous import Invalid

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.evaluation.metrics import describe
from rcnn.pipeline.files import read_json
from rcnn.project import documents
from rcnn.project.graph import RECORDS
from rcnn.project.runner import stage_lock
from rcnn.stages import paths

DAMAGED_RECORDS = Path("cache/dvc.lock.damaged")
PYTHON = Path("cache/bin/python")
CLAIMS = Path(".dvc/tmp/rwlock")


def reproduce(project: Path, *options: str) -> bool:
    """Run DVC, with this Python as the stages' `python`, and say whether it succeeded.

    DVC runs in this process, so that whatever ends the one ends the other.
    """
    folder = os.path.dirname(sys.executable)
    with chdir(project):
        python = shutil.which("python", path=folder)
        if not (python and os.path.samefile(python, sys.executable)):  # a system's python3
            PYTHON.parent.mkdir(exist_ok=True)
            PYTHON.unlink(missing_ok=True)
            PYTHON.symlink_to(sys.executable)
            folder = str(PYTHON.parent.absolute())
        os.environ["PATH"] = os.pathsep.join([folder, os.environ.get("PATH", os.defpath)])
        with stage_lock():
            _set_aside_torn_files()
        return dvc(["repro", *options]) == 0


def _set_aside_torn_files() -> None:
    """DVC rewrites these two in place, so a kill or a full disk can leave them unreadable.

    Without its records, DVC restores each finished stage from its run cache.
    """
    try:
        if RECORDS.exists():
            COMPILED_LOCKFILE_SCHEMA(documents.load(RECORDS))
    except (InputError, Invalid):
        RECORDS.replace(DAMAGED_RECORDS)
        print(f"{RECORDS} was damaged; it is now {DAMAGED_RECORDS}, and DVC writes a new one.")
    try:
        if CLAIMS.exists():
            read_json(CLAIMS)
    except json.JSONDecodeError:
        CLAIMS.unlink()


def summary(project: Path) -> str:
    """The metrics, and where the results lie."""
    files = {"Model:": paths.MODEL, "Report:": paths.REPORT, "Picture:": paths.PICTURE}
    places = [f"{title:<10}{project / file}" for title, file in files.items()]
    return "\n".join(["", describe(read_json(project / paths.METRICS)), "", *places])
