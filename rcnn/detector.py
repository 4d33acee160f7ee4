"""A trained model, ready for images."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from rcnn.pipeline.data.images import read_image, to_rgb
from rcnn.pipeline.detection.describing import NO_BOXES, Describer
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detections import THRESHOLD, Detections
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.proposals.fractions import search
from rcnn.pipeline.settings import Device, Precision
from rcnn.project import documents, params
from rcnn.stages import paths

Picture = str | os.PathLike[str] | Image.Image | np.ndarray


class Detector:
    """Finds objects in images: `Detector.load("my-detector")("photo.jpg").boxes`."""

    def __init__(self, model: Model, backbone: Backbone) -> None:
        self._about, self._backbone, self._decide = model.description, backbone, model.decider()
        self._describe = Describer(model.network_weights(), self._about.regions, backbone.hardware)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str],
        *,
        weights: str | os.PathLike[str] | None = None,
        device: Device = "auto",
        precision: Precision = "auto",
    ) -> "Detector":
        """Open a project's folder or a model file.

        Args:
            weights: a folder with the backbone's `model.safetensors`. By default, the one that
                the model's project names, and otherwise a download.
        """
        file = model_file(Path(model))
        loaded = Model.load(file)
        wanted = loaded.description.backbone
        location = os.fspath(weights) if weights else _project_weights(file)
        weights_file = find_weights(wanted.name, location)
        hardware = choose_hardware(device, precision)
        backbone = Backbone(wanted.name, weights_file, wanted.patches, hardware)
        if backbone.sha256 != wanted.sha256:
            raise InputError(
                f"{file} was trained on other backbone weights than {weights_file}; name the "
                f"folder of those with SHA-256 {wanted.sha256} in --weights (in Python, weights=)."
            )
        return cls(loaded, backbone)

    @property
    def classes(self) -> list[str]:
        return list(self._about.classes)

    def __call__(self, image: Picture, threshold: float = THRESHOLD) -> Detections:
        """The detections that score `threshold` or more, surest first.

        `image` is a file, a Pillow image, or an RGB array of shape (height, width, 3), uint8.
        """
        pixels = _pixels(image)
        searched = NO_BOXES
        if self._about.regions.source != "rpn":
            searched = search(pixels, **self._about.proposals.model_dump())
        described = self._describe(self._backbone(pixels), searched)
        found = self._decide(described, pixels.shape[1], pixels.shape[0])
        return found[found.scores >= threshold]


def model_file(path: Path) -> Path:
    path = path.expanduser()
    file = path / paths.MODEL if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"There is no model {file}; name a trained project, or its {paths.MODEL}.")
    return file


def _project_weights(model: Path) -> str | None:
    """The weights that the project around a model file names, if they are on this machine."""
    project = model.absolute().parent.parent
    try:
        named = documents.load(project / params.FILE)["frugal_rcnn"]["maps"]["weights"]
        location = project / Path(named).expanduser()
    except (OSError, InputError, KeyError, TypeError):
        return None
    return str(location) if location.exists() else None


def _pixels(image: Picture) -> np.ndarray:
    if isinstance(image, Image.Image):
        return to_rgb(image)
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    is_array = isinstance(image, np.ndarray)
    if not (is_array and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size):
        found = f"{image.dtype} of shape {image.shape}" if is_array else type(image).__name__
        raise InputError(
            "image must be a path, a Pillow image, or uint8 RGB of shape (height, width, 3); "
            f"found {found}."
        )
    return np.ascontiguousarray(image)
