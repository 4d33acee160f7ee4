"""Keeping a command's outputs off its inputs."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rcnn.pipeline.data.images import is_image
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import replacing
from rcnn.pipeline.predicting.video import is_video


def output_file(output: Path, inputs: Iterable[Path], earlier: bytes) -> Path:
    """The real file that `--output` names; a link is written through, and left in place.

    A file that exists must be empty, or start like the pattern of an `earlier` output.
    """
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"--output {output} is one of the inputs; name another file.")
    target = output.resolve()
    if target.is_dir():
        raise InputError(f"--output {output} is a folder; name a file, or a --format of labels.")
    if is_image(target.name) or is_video(target):  # in `--output *.jpg`, the first is no input
        raise InputError(f"--output {output} is named like an image or a video; name a .json file.")
    if output.exists() and not output.is_file():
        raise InputError(f"--output {output} is a device or a pipe; name a .json file.")
    if target.exists():
        with target.open("rb") as file:
            start = b"".join(file.read(8192).split())
        if start and not re.match(earlier, start):
            raise InputError(f"--output {output} holds something else; name another file.")
    require_folder("--output", target.parent)
    return target


def require_folder(option: str, folder: Path) -> None:
    """Stop unless files can be written in a folder, which need not exist yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{option}: {nearest} is not a folder; name another place.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{option}: {nearest} may not be written to; name another place.")


@contextmanager
def opened(target: Path | None) -> Iterator[TextIO]:
    """Standard output, or a UTF-8 file that takes its name only when it is complete."""
    if target is None:
        yield sys.stdout
        return
    with (
        replacing(target) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        yield file
