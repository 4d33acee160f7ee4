"""A project's YAML files, read as DVC reads them (YAML 1.2), and written with their comments."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import write_text

MAX_BYTES = 2**20
UNWRAPPED = 2**20


def parse(text: str | bytes, source: str, keep_comments: bool = False) -> Any:
    if len(text) > MAX_BYTES:
        raise InputError(f"{source} is over 1 MiB, too large to be a file of settings.")
    try:
        return YAML(typ="rt" if keep_comments else "safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = " ".join(str(getattr(error, "problem", None) or error).split())
        raise InputError(f"{source}{place}: is not valid YAML ({problem}).") from None


def load(path: Path, keep_comments: bool = False) -> dict[str, Any]:
    """The file's top-level keys; an empty file has none."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) <= MAX_BYTES:
        data = data.replace(b"\r\n", b"\n")  # comments would keep theirs
    document = parse(data, str(path), keep_comments)
    if not isinstance(document, dict | None):
        raise InputError(f"{path}: must hold lines of the form `key: value`.")
    return document or {}


def dump(document: object, width: int = UNWRAPPED) -> str:
    yaml = YAML()
    yaml.width = width
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    text = io.StringIO()
    yaml.dump(document, text)
    return text.getvalue()


def save(path: Path, document: object, width: int = UNWRAPPED) -> None:
    """Write the file, unless it already says the same."""
    text = dump(document, width)
    if not path.exists() or path.read_bytes() != text.encode():
        write_text(path, text)
