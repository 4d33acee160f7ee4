"""Reading and writing video files, through the FFmpeg in OpenCV."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from rcnn.pipeline.data.problems import FileError, plural, printable
from rcnn.pipeline.files import replacing
from rcnn.pipeline.predicting.containers import is_truncated

SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".ogv"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
)
RETRIES = 300  # OpenCV reports a bad packet as it does the end; only a later frame tells them apart
USUAL_RATE = 25.0  # for a file that states none
MAX_RATE = 600.0  # MPEG-4 holds the rate, in hundredths, in 16 bits
SLACK = 1.0  # seconds by which the frames may fall short of the stated length without a word


@dataclass(frozen=True)
class Frame:
    number: int  # from 0
    time: float  # seconds from the start
    rate: float  # frames a second, of those that are taken
    pixels: np.ndarray  # upright, (height, width, 3) uint8, RGB


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def stated_frames(path: Path) -> int:
    """About how many frames there are; 0 if the file does not say or cannot be read."""
    try:
        with _opened(path) as capture:
            return max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
    except FileError:
        return 0


def read_frames(path: Path, every: int, note: Callable[[str], None]) -> Iterator[Frame]:
    """Frames 0, `every`, 2 x `every` and so on. A FileError follows the last sound one."""
    count, time = 0, 0.0
    with _opened(path) as capture:
        rate = capture.get(cv2.CAP_PROP_FPS)
        rate = rate if rate > 0 else USUAL_RATE
        stated = capture.get(cv2.CAP_PROP_FRAME_COUNT) / rate
        while sound := capture.grab():
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # 0 for a frame that has none
            time = stamp if stamp > time or not count else time + 1 / rate
            if count % every == 0:
                retrieved, pixels = capture.retrieve()
                if not retrieved:
                    break
                pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
                yield Frame(count, round(time, 3), rate / every, pixels)
            count += 1
        damaged = sound or any(capture.grab() for _ in range(RETRIES))
    with path.open("rb") as file:
        if is_truncated(file) or damaged or not count:
            done = f"after {plural(count, 'frame')}" if count else "from its start"
            raise FileError(path, f"is truncated or damaged {done}; replace it or encode it again.")
    if stated > time + 1 / rate + SLACK:
        note(
            f"{path}: the frames end at {time:.1f} s of a stated {stated:.1f} s. "
            "It was trimmed, or its sound runs longer, or it is damaged."
        )


@contextmanager
def writing(path: Path, rate: float, size: tuple[int, int]) -> Iterator[Callable[..., object]]:
    """Yield a function that adds RGB pixels to an MP4 file of the given (width, height)."""
    with replacing(path.absolute()) as temporary:  # an absolute path is never taken for a URL
        rate = min(max(round(rate, 2), 0.01), MAX_RATE)
        codec = cv2.VideoWriter.fourcc(*"mp4v")  # OpenCV's wheels cannot encode H.264
        writer = cv2.VideoWriter(printable(str(temporary)), cv2.CAP_FFMPEG, codec, rate, size)
        if not writer.isOpened():
            raise FileError(path, f"cannot be written, as video of {size[0]} x {size[1]} pixels.")
        try:
            # The writer would drop a frame of another size.
            yield lambda rgb: writer.write(cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), size))
        finally:
            writer.release()
        if not stated_frames(temporary):  # the writer reports no failure
            raise FileError(path, "could not be written; is the disk full?")


class _Stream(io.BufferedReader):
    """A file that never raises into OpenCV, which would crash the process."""

    fault: OSError | None = None

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        try:
            return super().seek(offset, whence)
        except (OSError, ValueError):  # a damaged index points anywhere
            return -1

    def read(self, size: int | None = -1, /) -> bytes:
        try:
            return super().read(size)
        except OSError as error:
            self.fault = error
            return b""


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    # FFmpeg gets the bytes and never the name, which it might take for a URL or a pattern.
    # With no protocol allowed, a playlist named like a video cannot lead it elsewhere either.
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "protocol_whitelist;none"
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # its complaints name no file
    try:
        with _Stream(io.FileIO(path)) as file:
            level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
            capture = cv2.VideoCapture(cast("cv2.IStreamReader", file), cv2.CAP_FFMPEG, [])
            cv2.utils.logging.setLogLevel(level)
            try:
                if not capture.isOpened():
                    raise FileError(path, "is damaged, or is no video of a kind that can be read.")
                capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default varies by version
                yield capture
            finally:
                capture.release()
            if file.fault:
                raise file.fault
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror}).") from None
