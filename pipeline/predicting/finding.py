"""From images to detections, through the same code as the stages."""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import NO_BOXES
from rcnn.pipeline.data.photos import Photo, Picture, as_photo
from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.detection.describing import Describer
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.rules import BackboneIdentity, PaperRules, RegionRules
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.pipeline.networks.device import Hardware, torch_threads
from rcnn.pipeline.parallel import core_count, thread_map
from rcnn.pipeline.proposals.fractions import search
from rcnn.pipeline.proposals.given import as_boxes, as_fractions
from rcnn.pipeline.resolution import CELL

Result = TypeVar("Result")
Task = tuple[Picture, ArrayLike | None]  # an image, and any proposals given for it


class Look(NamedTuple):
    """All that was made of an image; `found` has every score."""

    photo: Photo
    described: Arrays
    found: Detections


class _Ready(NamedTuple):
    photo: Photo
    proposals: np.ndarray


class Finder:
    """A model's networks. A paper's model holds its whole network, and takes no `backbone`."""

    def __init__(self, model: Model, backbone: Backbone | None, hardware: Hardware) -> None:
        self._about, self._decide, self._backbone = model.description, model.decider(), backbone
        self.hardware = hardware
        arrays, rules = model.network_weights(), model.description.regions
        self._describe: Callable[..., Arrays]
        if isinstance(rules, PaperRules):
            from rcnn.pipeline.papers.describing import PaperDescriber

            self._describe = PaperDescriber(arrays, rules, hardware)
        else:
            self._describe = Describer(arrays, rules, hardware)

    def look(self, image: Picture, proposals: ArrayLike | None) -> Look:
        return self._finish(self._prepare(image, proposals))

    def stream(self, tasks: Iterable[Task], count: int) -> Generator[Look | FileError, None, None]:
        """`look` for each of about `count` tasks, in order; an unreadable file gives its error.

        Cores take an image each, or share them if there are fewer. An accelerator takes batches.
        """
        with torch_threads(max(1, core_count() // max(1, count))):
            if self._backbone and self._backbone.batch.size > 1:
                yield from thread_map(self._finish_mapped, self._mapped(self._backbone, tasks))
            else:
                yield from thread_map(lambda task: _tried(self.look, *task), tasks)

    def _mapped(
        self, backbone: Backbone, tasks: Iterable[Task]
    ) -> Iterator[tuple[_Ready, FeatureMap] | FileError]:
        def prepare(image: Picture, proposals: ArrayLike | None) -> _Ready:
            ready = self._prepare(image, proposals)
            cells = backbone.resolution.cells(*ready.photo.size)
            ready.photo.reduced(cells * CELL**2)  # so that it fails here, not in a batch
            return ready

        size = backbone.batch.size
        prepared = thread_map(lambda task: _tried(prepare, *task), tasks, ahead=size)
        while batch := list(islice(prepared, size)):
            photos = [ready.photo for ready in batch if isinstance(ready, _Ready)]
            maps = backbone.stream(as_photo, photos)
            for ready in batch:
                yield ready if isinstance(ready, FileError) else (ready, next(maps))

    def _finish_mapped(self, mapped: tuple[_Ready, FeatureMap] | FileError) -> Look | FileError:
        return mapped if isinstance(mapped, FileError) else self._finish(*mapped)

    def _finish(self, ready: _Ready, found: FeatureMap | None = None) -> Look:
        photo, proposals = ready
        if self._backbone:
            described = self._describe(found or self._backbone(photo), photo.size, proposals)
        else:
            described = self._describe(photo.full(), proposals)
        return Look(photo, described, self._decide(described, *photo.size))

    def _prepare(self, image: Picture, given: ArrayLike | None) -> _Ready:
        photo, rules, options = as_photo(image), self._about.regions, self._about.proposals
        if options.source == "none" or (isinstance(rules, RegionRules) and rules.source == "rpn"):
            if given is not None:
                raise InputError("This model makes its own proposals; give it none.")
            return _Ready(photo, NO_BOXES)
        if given is not None:
            return _Ready(photo, as_fractions(as_boxes(given), *photo.size, options.max_boxes))
        if options.source == "file":
            raise InputError(
                "This model was trained on a file of proposals; give it these images' in "
                "--proposals (in Python, proposals=)."
            )
        return _Ready(photo, search(photo, **options.model_dump(exclude={"file"})))


def open_backbone(wanted: BackboneIdentity, weights: Path, hardware: Hardware) -> Backbone:
    assert wanted.resolution  # only a paper's model has none
    return Backbone(wanted.name, weights, wanted.resolution, hardware)


def _tried(function: Callable[..., Result], *arguments: object) -> Result | FileError:
    try:
        return function(*arguments)
    except FileError as error:
        return error
