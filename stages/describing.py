"""The job of the `features` stage, whichever machine does it."""

from collections.abc import Callable, Generator, Iterable
from pathlib import Path

import numpy as np

from rcnn.pipeline.arrays import Arrays, pack
from rcnn.pipeline.data.records import ImageRecord, read_record
from rcnn.pipeline.detection.rules import PaperRules, Rules
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.hdf5 import read_hdf5
from rcnn.pipeline.networks.device import choose_hardware, torch_threads
from rcnn.pipeline.parallel import thread_map
from rcnn.stages import paths

Task = tuple[ImageRecord, np.ndarray, np.ndarray]  # with its proposals and its objects


class Describing:
    def __init__(
        self, rules: Rules, weights: Arrays, data: Path, project: Path, device: str, precision: str
    ) -> None:
        self.hardware = choose_hardware(device, precision)
        self._rules, self._data, self._project = rules, data, project
        self._network: Callable[..., Arrays]
        if isinstance(rules, PaperRules):
            from rcnn.pipeline.papers.describing import PaperDescriber

            self._network = PaperDescriber(weights, rules, self.hardware)
        else:
            from rcnn.pipeline.detection.describing import Describer

            self._network = Describer(weights, rules, self.hardware)

    def identity(self) -> list[object]:
        return self.hardware.identity()

    def __call__(self, tasks: Iterable[Task]) -> Generator[bytes, None, None]:
        with torch_threads(1):
            yield from thread_map(lambda task: pack(self._describe(*task)), tasks)

    def _describe(self, record: ImageRecord, *boxes: np.ndarray) -> Arrays:
        file = self._project / paths.map_file(record.sha256)
        if not isinstance(self._rules, PaperRules):
            size = record.width, record.height
            return self._network(FeatureMap(**read_hdf5(file)), size, *boxes)
        if self._rules.architecture.maps.cache:
            return self._network(read_hdf5(file), *boxes)
        return self._network(read_record(self._data, record), *boxes)
