"""A trained model, ready for images."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from rcnn.pipeline.data.photos import Picture
from rcnn.pipeline.data.problems import FileError, some
from rcnn.pipeline.detection.model import Description, Model
from rcnn.pipeline.detection.rules import PaperRules
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks.weights import weights_trained_on
from rcnn.pipeline.proposals.selective_search import selective_search
from rcnn.pipeline.settings.shared import Device, Precision
from rcnn.project.locating import model_file, project_weights

if TYPE_CHECKING:
    from rcnn.pipeline.predicting.finding import Finder

Threshold = float | Mapping[str, float] | None


class Detector:
    """Finds objects in images: `Detector.load("my-detector")("photo.jpg").boxes`."""

    def __init__(self, about: Description, finder: "Finder") -> None:
        self._about, self.finder = about, finder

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
        about, location = (
            loaded.description,
            os.fspath(weights) if weights else project_weights(file),
        )
        wanted, checked = about.backbone, None
        with ThreadPoolExecutor(1) as meanwhile:  # importing torch keeps only one core busy
            if not isinstance(about.regions, PaperRules):
                checked = meanwhile.submit(weights_trained_on, wanted.name, wanted.sha256, location)
            if about.proposals.source == "selective_search":  # this loads its kernels
                meanwhile.submit(selective_search, np.zeros((8, 8, 3), np.uint8), mode="single")
            from rcnn.pipeline.networks.device import choose_hardware
            from rcnn.pipeline.predicting.finding import Finder, open_backbone

            hardware = choose_hardware(device, precision)
            backbone = open_backbone(wanted, checked.result(), hardware) if checked else None
            return cls(about, Finder(loaded, backbone, hardware))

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
        limits = self.limits(threshold)
        if not isinstance(image, list | tuple):
            return self.finder.look(image, proposals).found.above(limits)
        given = [None] * len(image) if proposals is None else proposals
        if len(given) != len(image):
            raise InputError(f"proposals must hold boxes for each of the {len(image)} images.")
        found = []
        with closing(self.finder.stream(zip(image, given, strict=True), len(image))) as looks:
            for look in looks:
                if isinstance(look, FileError):
                    raise look
                found.append(look.found.above(limits))
        return found

    def limits(self, threshold: Threshold) -> dict[str, float]:
        """Each class's lowest score reported, given a `threshold`."""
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
