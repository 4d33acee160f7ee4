"""Writing files so that a half-written one is never taken for a result."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".*.partial.*"  # matches what a killed writer leaves behind


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}.partial{path.suffix or '.file'}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def holds(folder: Path, path: Path) -> bool:
    """Whether a walk of `folder` that enters no linked folder reaches `path`."""
    if not path.is_relative_to(folder):
        return False
    last = path if path.is_dir() or path == folder else path.parent
    return last.resolve() == folder.resolve() / last.relative_to(folder)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with LF line ends, on every platform."""
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any, indent: int | None = None, sort: bool = False) -> None:
    """Write strict JSON: NaN and infinity are errors."""
    write_text(path, json.dumps(value, indent=indent, allow_nan=False, sort_keys=sort) + "\n")


def read_json(path: Path) -> Any:
    """Read JSON that a stage wrote. Users' files go through `data` instead."""
    return json.loads(path.read_bytes())
