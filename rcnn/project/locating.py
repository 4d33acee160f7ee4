"""Finding a trained model, and the weights that its project names."""

from pathlib import Path

from rcnn.pipeline.errors import InputError
from rcnn.project import documents, params
from rcnn.stages import paths


def model_file(path: Path) -> Path:
    path = path.expanduser()
    file = path / paths.MODEL if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"There is no model {file}; name a trained project, or its {paths.MODEL}.")
    return file


def project_weights(model: Path) -> str | None:
    """The weights that the project around a model file names, if they are on this machine."""
    project = model.absolute().parent.parent
    try:
        named = documents.load(project / params.FILE)["frugal_rcnn"]["maps"]["weights"]
        location = project / Path(named).expanduser()
    except (OSError, InputError, KeyError, TypeError):
        return None
    return str(location) if location.exists() else None
