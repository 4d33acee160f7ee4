"""Folders of finished work, which later parts and later commands reuse."""

import importlib
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rcnn.pipeline.files import read_json, write_json
from rcnn.pipeline.fingerprint import TEMPLATES, digest, file_digest

PACKAGES = "rcnn", "rcnn.pipeline", "rcnn.stages"


def kept(folder: Path, key: str, make: Callable[[], Any]) -> Any:
    """What `make` returned when it filled `folder`. It runs unless it once finished for `key`."""
    record = folder.with_name(f"{folder.name}.json")
    if not (folder.is_dir() and record.is_file() and read_json(record)["key"] == key):
        record.unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        write_json(record, {"key": key, "value": make()})
    return read_json(record)["value"]


def source_digest(*folders: Path) -> str:
    files = (file for folder in folders for file in sorted(folder.rglob("*")))
    return digest([file_digest(file) for file in files if file.suffix in (".py", *TEMPLATES)])


def code_fingerprint() -> str:
    """A hash of all of the product's code, and of the version of torch."""
    folders = (Path(importlib.import_module(name).__path__[0]) for name in PACKAGES)
    return digest(source_digest(*folders), version("torch"))
