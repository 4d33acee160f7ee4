"""A trained model, ready for images."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import NO_BOXES
from rcnn.pipeline.data.images import read_image, to_rgb
from rcnn.pipeline.detection.describing import Describer
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.rules import BackboneIdentity, PaperRules, RegionRules
from rcnn.pipeline.detections import THRESHOLD, Detections
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.pipeline.networks.device import Hardware, choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers.describing import PaperDescriber
from rcnn.pipeline.proposals.fractions import search
from rcnn.pipeline.proposals.given import as_boxes, as_fractions
from rcnn.pipeline.settings.shared import Device, Precision
from rcnn.project import documents, params
from rcnn.stages import paths

Picture = str | os.PathLike[str] | Image.Image | np.ndarray
Describe = Callable[[np.ndarray, np.ndarray], Arrays]  # from pixels and proposals


class Detector:
    """Finds objects in images: `Detector.load("my-detector")("photo.jpg").boxes`."""

    def __init__(self, model: Model, describe: Describe) -> None:
        self._about, self._describe, self._decide = model.description, describe, model.decider()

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
        loaded, hardware = Model.load(file), choose_hardware(device, precision)
        arrays, rules = loaded.network_weights(), loaded.description.regions
        if isinstance(rules, PaperRules):  # such a model holds its whole network
            return cls(loaded, PaperDescriber(arrays, rules, hardware))
        location = os.fspath(weights) if weights else _project_weights(file)
        backbone = _backbone(loaded.description.backbone, location, hardware)
        head = Describer(arrays, rules, hardware)
        return cls(loaded, lambda pixels, searched: head(backbone(pixels), searched))

    @property
    def classes(self) -> list[str]:
        return list(self._about.classes)

    def __call__(
        self, image: Picture, threshold: float = THRESHOLD, *, proposals: ArrayLike | None = None
    ) -> Detections:
        """The detections that score `threshold` or more, surest first.

        Args:
            image: a file, a Pillow image, or an RGB array of shape (height, width, 3), uint8.
            proposals: (n, 4) boxes in pixels, best first, to use instead of Selective Search's.
        """
        pixels = _pixels(image)
        described = self._describe(pixels, self._proposals(pixels, proposals))
        found = self._decide(described, pixels.shape[1], pixels.shape[0])
        return found[found.scores >= threshold]

    def _proposals(self, pixels: np.ndarray, given: ArrayLike | None) -> np.ndarray:
        rules, options = self._about.regions, self._about.proposals
        if options.source == "none" or (isinstance(rules, RegionRules) and rules.source == "rpn"):
            if given is not None:
                raise InputError("This model makes its own proposals; give it none.")
            return NO_BOXES
        if given is not None:
            return as_fractions(
                as_boxes(given), pixels.shape[1], pixels.shape[0], options.max_boxes
            )
        if options.source == "file":
            raise InputError(
                "This model was trained on a file of proposals; give it these images' in "
                "--proposals (in Python, proposals=)."
            )
        return search(pixels, **options.model_dump(exclude={"file"}))


def _backbone(wanted: BackboneIdentity, location: str | None, hardware: Hardware) -> Backbone:
    file = find_weights(wanted.name, location)
    if file_digest(file) != wanted.sha256:
        raise InputError(
            f"The model was trained on other backbone weights than {file}; name the folder of "
            f"those with SHA-256 {wanted.sha256} in --weights (in Python, weights=)."
        )
    return Backbone(wanted.name, file, wanted.patches or 0, hardware)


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
