"""The job of the `features` stage, whichever machine does it."""

from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np

from rcnn.pipeline.arrays import Arrays, pack
from rcnn.pipeline.data.records import ImageRecord, read_record
from rcnn.pipeline.detection.rules import PaperRules, Rules
from rcnn.pipeline.hdf5 import read_hdf5
from rcnn.pipeline.networks.device import choose_hardware, torch_threads
from rcnn.pipeline.networks.whitened import Keeping, Whitened
from rcnn.pipeline.parallel import thread_map
from rcnn.stages import paths

Task = tuple[ImageRecord, np.ndarray, np.ndarray]  # with its proposals and its objects


class Describing:
    def __init__(
        self,
        rules: Rules,
        weights: Arrays,
        data: Path,
        project: Path,
        keeping: Keeping | None,
        device: str,
        precision: str,
    ) -> None:
        self.hardware = hardware = choose_hardware(device, precision)

        def maps(key: str) -> Arrays:
            return read_hdf5(project / paths.map_file(key))

        if isinstance(rules, PaperRules):
            from rcnn.pipeline.papers.describing import PaperDescriber

            paper, is_cached = (
                PaperDescriber(weights, rules, hardware),
                rules.architecture.maps.cache,
            )

            def describe(record: ImageRecord, *boxes: np.ndarray) -> Arrays:
                return paper(
                    maps(record.sha256) if is_cached else read_record(data, record), *boxes
                )
        else:
            from rcnn.pipeline.detection.describing import Describer

            head = Describer(weights, rules, hardware)
            whitened = Whitened(head.whitening, hardware, maps, keeping)

            def describe(record: ImageRecord, *boxes: np.ndarray) -> Arrays:
                return head.describe(whitened(record.sha256), (record.width, record.height), *boxes)

        self._describe = describe

    def identity(self) -> list[object]:
        return self.hardware.identity()

    def __call__(self, tasks: Iterable[Task]) -> Generator[bytes, None, None]:
        with torch_threads(1):
            yield from thread_map(lambda task: pack(self._describe(*task)), tasks)
