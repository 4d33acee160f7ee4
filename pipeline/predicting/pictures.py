"""Copies of the images and videos with the detections drawn on."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.problems import printable
from rcnn.pipeline.drawing import draw_boxes
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import replacing
from rcnn.pipeline.predicting.running import Result
from rcnn.pipeline.predicting.sources import DRAWN, Sources
from rcnn.pipeline.predicting.video import is_video, writing


class Pictures:
    """A folder for NAME.detections.jpg and NAME.detections.mp4, laid out as the sources are."""

    def __init__(self, folder: Path, sources: Sources) -> None:
        self._folder, self._sources = folder, sources
        inputs = set(map(os.path.realpath, sources.files))
        for path in map(self._path, sources.files):
            if os.path.realpath(path) in inputs:
                raise InputError(f"--draw would replace the input {path}; name another folder.")

    def draw(self, results: Iterable[Result]) -> Iterator[Result]:
        """Draw each result, and pass it on."""
        for file, group in groupby(results, lambda result: result.file):
            with ExitStack() as stack:
                path, add_frame = self._path(file), None
                for result in group:
                    found = result.found
                    picture = draw_boxes(
                        result.pixels(), found.boxes, list(found.labels), found.scores
                    )
                    if result.frame:
                        add_frame = add_frame or stack.enter_context(
                            writing(path, result.frame.rate, picture.size)
                        )
                        add_frame(np.asarray(picture))
                    else:
                        with replacing(path) as temporary:
                            picture.save(temporary, quality=90)
                    yield result

    def _path(self, file: Path) -> Path:
        name = self._sources.name(file) + DRAWN
        # OpenCV takes only names that are valid Unicode.
        return self._folder / (f"{printable(name)}.mp4" if is_video(file) else f"{name}.jpg")
