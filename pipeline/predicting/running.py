"""From files to a stream of detections, on all cores, with a few images in memory at a time."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.data.problems import FileError, plural, printable
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.parallel import progress
from rcnn.pipeline.predicting.video import Frame, is_video, read_frames, stated_frames
from rcnn.pipeline.proposals.given import ProposalFile

Input = tuple[Path | np.ndarray, np.ndarray | None]  # a file or a frame, and any proposals
Output = tuple[tuple[int, int], Detections] | FileError  # the width and height, and what was found
Detect = Callable[[Iterable[Input]], Iterator[Output]]  # in order


@dataclass(frozen=True)
class Result:
    """What was found in an image, or in one frame of a video."""

    file: Path
    frame: Frame | None
    size: tuple[int, int]  # the upright width and height
    found: Detections
    kept: np.ndarray | None = None  # the pixels of a pipe, which cannot be read again

    def pixels(self) -> np.ndarray:
        """At full size, which detection may not have needed; a file is decoded for this."""
        if self.frame:
            return self.frame.pixels
        return read_image(self.file) if self.kept is None else self.kept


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


def count_inputs(files: list[Path], every: int) -> int:
    """About how many images and frames there are."""
    return sum(math.ceil(stated_frames(f) / every) if is_video(f) else 1 for f in files)


def predict(
    files: list[Path], detect: Detect, every: int, proposals: ProposalFile | None, log: Log
) -> Iterator[Result]:
    """The results in the order of the files and frames. Unreadable files go to the log."""
    waiting: deque[tuple[Path, Frame | None, np.ndarray | None]] = deque()

    def inputs() -> Iterator[Input]:
        """Frames must be decoded in turn; images are left to the workers."""
        for file in files:
            try:
                boxes = proposals[file] if proposals else None
                if is_video(file):
                    for frame in read_frames(file, every, log.note):
                        waiting.append((file, frame, None))
                        yield frame.pixels, boxes
                else:
                    kept = None if file.is_file() else read_image(file)
                    waiting.append((file, None, kept))
                    yield file.absolute() if kept is None else kept, boxes
            except FileError as error:
                log.fail(error)

    for output in progress(detect(inputs()), "Predicting", count_inputs(files, every)):
        file, frame, kept = waiting.popleft()
        if isinstance(output, FileError):
            log.fail(FileError(file, output.reason))  # as the user named it
        else:
            result = Result(file, frame, *output, kept)
            log.counts["video frame" if frame else "image"] += 1
            log.counts["object"] += len(result.found)
            yield result
