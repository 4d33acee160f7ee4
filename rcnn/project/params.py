"""Reading `params.yaml`, and writing changes into it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import VARIABLE, store_folder
from rcnn.project import documents
from rcnn.project.schema import default_text, schemas, unknown_key, validate
from rcnn.project.watching import as_dependency

FILE = "params.yaml"
# How the keys of paths end.
PATH_KEYS = ("data.path", "store", ".maps.weights", ".proposals.file", ".finetune.start")
TEXT_KEYS = (*PATH_KEYS, "data.train", "data.test", "cluster")


def read_settings(project: Path) -> Settings:
    file = project / FILE
    if not file.is_file():
        raise InputError(f"There is no {file}; make a project with `rcnn init DATA`.")
    return validate(documents.load(file), str(file))


def project_store(project: Path) -> Path:
    """The store that a project uses. With the environment variable, no project is needed."""
    if os.environ.get(VARIABLE):
        return store_folder("")
    return project / store_folder(read_settings(project).store)


def read_changes(params: Path | None, assignments: Iterable[str]) -> dict[str, Any]:
    """Values by dotted key: those of a `--params` file, then those of `-S KEY=VALUE`."""
    changes = dict(_flatten(documents.load(params), f"{params}")) if params else {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"-S {assignment}: write KEY=VALUE, as in -S frugal_rcnn.svm.C=0.01.")
        # As YAML, a split named 007 would be 7, and a path would end at a #.
        as_typed = key.endswith(TEXT_KEYS) and text not in ("null", "")
        value = text if as_typed else documents.parse(text, f"-S {key}")
        changes.update(_flatten({key: value}, "-S"))
    return changes


def apply_changes(project: Path, changes: dict[str, Any]) -> tuple[Any, Settings]:
    """The project's parameters with the changes made and missing keys added; nothing is saved.

    A path that changes is taken from the working directory, and made absolute unless it lies
    in the project.
    """
    defaults = documents.parse(default_text(), FILE, keep_comments=True)
    file = project / FILE
    document = documents.load(file, keep_comments=True) if file.exists() else defaults
    _add_missing(document, defaults)
    if isinstance(data := document["data"], dict) and str(data["path"]).startswith("~"):
        data["path"] = as_dependency(project, Path(data["path"]))  # DVC does not expand it
    for key, value in changes.items():
        *blocks, name = key.split(".")
        block = document
        for part in blocks:
            if not isinstance(block.get(part), dict):
                block[part] = {}
            block = block[part]
        if (
            key.endswith(PATH_KEYS)
            and isinstance(value, str)
            and value not in ("", block.get(name))
        ):
            value = as_dependency(project, Path(value))
        block[name] = value
    _add_missing(document, defaults)
    source = f"{FILE}, with the settings given" if changes else str(file)
    return document, validate(documents.parse(documents.dump(document), source), source)


def _add_missing(block: dict[str, Any], defaults: dict[str, Any]) -> None:
    """DVC refuses to run, or to set a key, unless the file lists it."""
    for name, default in defaults.items():
        if name not in block or (block[name] is None and isinstance(default, dict)):
            block[name] = default
        elif isinstance(block[name], dict) and isinstance(default, dict):
            _add_missing(block[name], default)


def _flatten(block: dict[Any, Any], source: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in block.items():
        key = f"{prefix}{name}"
        if key not in schemas():
            raise InputError(f"{source}: {unknown_key(key)}")
        if "properties" in schemas()[key] and isinstance(value, dict | None):
            yield from _flatten(value or {}, source, f"{key}.")
        else:
            yield key, value
