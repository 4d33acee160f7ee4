"""Keeping a command's outputs off its inputs."""

import re
from collections.abc import Iterable
from pathlib import Path

from rcnn.pipeline.data.images import is_image
from rcnn.pipeline.errors import InputError


def output_file(output: Path, inputs: Iterable[Path], earlier: bytes) -> Path:
    """The real file that `--output` names; a link is written through, and left in place.

    A file that exists must be empty, or start like the pattern of an `earlier` output.
    """
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"--output {output} is one of the inputs; name another file.")
    target = output.resolve()
    if is_image(target.name):  # as in `--output *.jpg`, where the first image is no input
        raise InputError(f"--output {output} is named like an image; name a .json file.")
    if output.exists() and not output.is_file():
        raise InputError(f"--output {output} is a device or a pipe; name a .json file.")
    if target.exists():
        with target.open("rb") as file:
            start = b"".join(file.read(8192).split())
        if start and not re.match(earlier, start):
            raise InputError(f"--output {output} holds something else; name another file.")
    return target
