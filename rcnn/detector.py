"""A trained model, ready for images."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import NO_BOXES
from rcnn.pipeline.data.images import read_image, to_rgb
from rcnn.pipeline.data.problems import some
from rcnn.pipeline.detection.describing import Describer
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.rules import BackboneIdentity, PaperRules, RegionRules
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.learning.suggesting import Glimpse, glimpse
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.pipeline.networks.device import Hardware, choose_hardware, torch_threads
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers.describing import PaperDescriber
from rcnn.pipeline.parallel import core_count, thread_map
from rcnn.pipeline.proposals.fractions import search
from rcnn.pipeline.proposals.given import as_boxes, as_fractions
from rcnn.pipeline.settings.shared import Device, Precision
from rcnn.project import documents, params
from rcnn.stages import paths

Picture = str | os.PathLike[str] | Image.Image | np.ndarray
Threshold = float | Mapping[str, float] | None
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
        location = os.fspath(weights) if weights else project_weights(file)
        backbone = open_backbone(loaded.description.backbone, location, hardware)
        head = Describer(arrays, rules, hardware)
        return cls(loaded, lambda rgb, boxes: head(backbone(rgb), rgb.shape[1::-1], boxes))

    @property
    def classes(self) -> list[str]:
        return list(self._about.classes)

    @property
    def thresholds(self) -> dict[str, float]:
        """The score from which each class is reported by default."""
        return dict(self._about.calibration.thresholds)

    @property
    def examples(self) -> dict[str, int]:
        """The number of training images of each class."""
        return dict(self._about.examples)

    @overload
    def __call__(
        self, image: Picture, threshold: Threshold = None, *, proposals: ArrayLike | None = None
    ) -> Detections: ...

    @overload
    def __call__(
        self,
        image: list[Any] | tuple[Picture, ...],
        threshold: Threshold = None,
        *,
        proposals: Sequence[ArrayLike] | None = None,
    ) -> list[Detections]: ...

    def __call__(
        self, image: Any, threshold: Threshold = None, *, proposals: Any = None
    ) -> Detections | list[Detections]:
        """The detections, surest first. A list of images gives a list, and uses all cores.

        Args:
            image: a file, a Pillow image, or an RGB array of shape (height, width, 3), uint8.
            threshold: the lowest score reported: one number, or numbers by class name. A class
                with none given has the model's own.
            proposals: (n, 4) boxes in pixels, best first, to use instead of Selective Search's.
                For a list of images, a list of those.
        """
        limits = self._limits(threshold)
        if not isinstance(image, list | tuple):
            return self._detect(image, proposals).above(limits)
        given = [None] * len(image) if proposals is None else proposals
        if len(given) != len(image):
            raise InputError(f"proposals must hold boxes for each of the {len(image)} images.")
        with torch_threads(max(1, core_count() // max(1, len(image)))):
            found = thread_map(lambda pair: self._detect(*pair), zip(image, given, strict=True))
            return [detections.above(limits) for detections in found]

    def glimpse(self, image: Picture) -> Glimpse:
        """What `rcnn suggest` needs to know of an image."""
        pixels = _pixels(image)
        described = self._describe(pixels, self._proposals(pixels, None))
        return glimpse(pixels, described, self._decide(described, *pixels.shape[1::-1]))

    def _limits(self, threshold: Threshold) -> dict[str, float]:
        if threshold is None:
            return self.thresholds
        given = (
            threshold if isinstance(threshold, Mapping) else dict.fromkeys(self.classes, threshold)
        )
        for name, value in given.items():
            if name not in self._about.classes:
                raise InputError(
                    f"threshold: the model has no {name!r}, only {some(self.classes)}."
                )
            if not (isinstance(value, Real) and 0 <= value <= 1):
                raise InputError(f"threshold must be a number from 0 to 1; found {value!r}.")
        return self.thresholds | dict(given)

    def _detect(self, image: Picture, proposals: ArrayLike | None) -> Detections:
        pixels = _pixels(image)
        described = self._describe(pixels, self._proposals(pixels, proposals))
        return self._decide(described, pixels.shape[1], pixels.shape[0])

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


def open_backbone(wanted: BackboneIdentity, location: str | None, hardware: Hardware) -> Backbone:
    file = find_weights(wanted.name, location)
    if file_digest(file) != wanted.sha256:
        raise InputError(
            f"The model was trained on other backbone weights than {file}; name the folder of "
            f"those with SHA-256 {wanted.sha256} in --weights (in Python, weights=)."
        )
    assert wanted.resolution  # only a paper's model has none
    return Backbone(wanted.name, file, wanted.resolution, hardware)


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


def _pixels(image: Picture) -> np.ndarray:
    if isinstance(image, Image.Image):
        try:
            return to_rgb(image)
        except OSError as error:  # Pillow decodes a file only now
            raise InputError(f"image is damaged and cannot be decoded ({error}).") from None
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
