"""The job of `rcnn predict`, whichever machine does it."""

from collections.abc import Generator, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from rcnn.commands.process import quick_start
from rcnn.pipeline.cluster.jobs import BATCH, Job
from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.predicting.classes import class_thresholds
from rcnn.pipeline.predicting.running import Input, Output, count_inputs
from rcnn.pipeline.predicting.video import is_video
from rcnn.project.locating import model_file
from rcnn.stages.resuming import NETWORK_LIBRARIES

Thresholds = Iterable[tuple[str | None, float]]  # see `class_thresholds`


class Detecting:
    def __init__(self, model: Path, thresholds: Thresholds, count: int, **loading: Any) -> None:
        """`count` is about how many inputs there are; `loading` is for `Detector.load`."""
        with quick_start():
            from rcnn.detector import Detector

            self._detector, self._count = Detector.load(model, **loading), count
        self.classes, self.hardware = self._detector.classes, self._detector.finder.hardware
        self._limits = self._detector.limits(class_thresholds(thresholds, self.classes))

    def __call__(self, inputs: Iterable[Input]) -> Generator[Output, None, None]:
        for look in self._detector.finder.stream(inputs, self._count):
            if isinstance(look, FileError):
                yield look
            else:
                yield look.photo.size, look.found.above(self._limits)


def detection_job(
    model: Path,
    files: list[Path],
    every: int = 1,
    thresholds: Thresholds = (),
    weights: str | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Job[Detecting]:
    model = model_file(model).absolute()
    folder = Path(weights).expanduser().absolute() if weights else None
    loading = {"weights": folder, "device": device, "precision": precision}
    load = partial(Detecting, model, thresholds, count_inputs(files, every), **loading)
    images = [file for file in files if not is_video(file)]
    batch = BATCH if len(images) == len(files) else 1  # frames travel as pixels
    shared = [model, *(file.absolute().parent for file in images[:1])]
    return Job(load, NETWORK_LIBRARIES, shared, device, batch)
