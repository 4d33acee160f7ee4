"""What decides whether a stage can go on from its checkpoint, or from an earlier model."""

from pathlib import Path

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.stages import paths

NETWORK_LIBRARIES = [
    "torch",
    "torchvision",
    "timm",
    "numba",
    "Pillow",
    "opencv-contrib-python-headless",
]


def start_files(project: Path, settings: Settings) -> list[Path]:
    """The model that training is to go on from, if any."""
    if settings.method != "frugal_rcnn" or not (named := settings.frugal_rcnn.finetune.start):
        return []
    file = project / Path(named).expanduser()
    if file.resolve() == (project / paths.MODEL).resolve():
        raise InputError("frugal_rcnn.finetune.start: training replaces that model; use --warm.")
    if not file.is_file():
        raise InputError(f"frugal_rcnn.finetune.start: there is no file {file}; set it to null.")
    return [file]


def learning_shelf(store: str, kind: str, learn: object, options: dict[str, object]) -> Shelf:
    """The shelf of a stage that learns from the training features."""
    inputs = [paths.IMAGES, paths.TRAIN_LABELS, paths.TRAIN_FEATURES, paths.REGION_RULES]
    recipe = options, list(map(file_digest, inputs))
    return Shelf(store_folder(store), kind, [learn], ["scikit-learn"], recipe)
