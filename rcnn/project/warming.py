"""`rcnn train --warm`: keeping a copy of the project's model for training to go on from."""

from pathlib import Path

from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.fingerprint import file_digest
from rcnn.project.params import read_settings
from rcnn.project.preparing import prepare
from rcnn.stages import paths
from rcnn.stages.resuming import start_files

KEY = "frugal_rcnn.finetune.start"


def set_start(project: Path) -> None:
    """Name a copy of the present model as the start, and remove the copy that it replaces.

    A copy is named by its content, so that each commit holds its own.
    """
    settings, model = read_settings(project), project / paths.MODEL
    if settings.method != "frugal_rcnn":
        raise InputError(f"--warm is for method frugal_rcnn, not {settings.method}; leave it out.")
    if not model.is_file():
        raise InputError(f"--warm goes on from {model}, which is missing; train without it first.")
    Model.load(model)
    copy = project / _name(model)
    write_bytes(copy, model.read_bytes())
    prepare(project, {KEY: str(copy.absolute())}, read_data=False)
    for earlier in start_files(project, settings):
        if earlier != copy and earlier == project / _name(earlier):
            earlier.unlink()


def _name(model: Path) -> str:
    return f"start-{file_digest(model)[:8]}.safetensors"
