"""From files to a stream of detections, on all cores, with a few images in memory at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.data.problems import FileError, plural, printable
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.parallel import progress, thread_map
from rcnn.pipeline.predicting.video import Frame, is_video, read_frames, stated_frames

Detect = Callable[[Path, np.ndarray], Detections]  # from a file, and its pixels or a frame's


@dataclass(frozen=True)
class Result:
    """What was found in an image, or in one frame of a video."""

    file: Path
    frame: Frame | None
    pixels: np.ndarray
    found: Detections


@dataclass
class Log:
    """Tells the user of faults as they come, and counts the work."""

    show: Callable[[str], None]
    failed: int = 0
    counts: Counter[str] = field(default_factory=Counter)

    def note(self, message: str) -> None:
        self.show(printable(message))

    def fail(self, error: FileError) -> None:
        self.failed += 1
        self.note(f"Skipped {error}")

    def summary(self) -> str:
        done = [plural(self.counts[k], k) for k in ("image", "video frame") if self.counts[k]]
        objects = plural(self.counts["object"], "object")
        text = f"Found {objects} in {' and '.join(done) or '0 images'}."
        if done and not self.counts["object"]:
            text += " A lower --threshold reports less certain ones."
        if kept := self.counts["kept"]:
            text += f" Kept the existing labels of {plural(kept, 'image')}."
        return text


def predict(files: list[Path], detect: Detect, every: int, log: Log) -> Iterator[Result]:
    """The results in the order of the files and frames. Unreadable files go to the log."""

    def work(task: tuple[Path, Frame | None] | FileError) -> Result | FileError:
        if isinstance(task, FileError):
            return task
        file, frame = task
        try:
            pixels = frame.pixels if frame else read_image(file)
            return Result(file, frame, pixels, detect(file, pixels))
        except FileError as error:
            return error

    total = sum(math.ceil(stated_frames(f) / every) if is_video(f) else 1 for f in files)
    for result in progress(thread_map(work, _tasks(files, every, log)), "Predicting", total):
        if isinstance(result, FileError):
            log.fail(result)
        else:
            log.counts["video frame" if result.frame else "image"] += 1
            log.counts["object"] += len(result.found)
            yield result


def _tasks(
    files: Iterable[Path], every: int, log: Log
) -> Iterator[tuple[Path, Frame | None] | FileError]:
    """Frames must be decoded in turn; images are left to the workers."""
    for file in files:
        if not is_video(file):
            yield file, None
            continue
        try:
            yield from ((file, frame) for frame in read_frames(file, every, log.note))
        except FileError as error:
            yield error
