"""Each stage's own record of the parameters that it ran with.

DVC reads a stage's parameters again after the stage has exited. An edit in that moment is
recorded against the old result, which DVC would then serve for ever. The receipt shows it.
"""

import hashlib
from pathlib import Path
from typing import Any

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import read_json, write_json
from rcnn.project import documents, graph, params
from rcnn.stages import paths


def declared_values(name: str) -> dict[str, Any]:
    """The stage's parameters as `params.yaml` in the working directory has them, by key."""
    document, values = documents.load(Path(params.FILE)), {}
    for key in graph.STAGES[name].params:
        key = key.replace("${method}", str(document.get("method")))
        value: Any = document
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        values[key] = value
    return values


def write_receipt(name: str, values: dict[str, Any]) -> None:
    if graph.STAGES[name].outs:
        write_json(paths.receipt(name), values, sort=True)


def check_receipts() -> None:
    """Stop if DVC has recorded other parameters for a stage than those that it ran with."""
    if not graph.RECORDS.exists():
        return
    for name, record in documents.load(graph.RECORDS).get("stages", {}).items():
        if name not in graph.STAGES or not paths.receipt(name).exists():
            continue
        md5 = md5_of(paths.receipt(name).read_bytes())
        is_recorded = any(out["md5"] == md5 for out in record["outs"])
        if is_recorded and read_json(paths.receipt(name)) != record["params"][params.FILE]:
            raise InputError(
                f"{params.FILE} was edited just as the {name} stage ended, so DVC took its old "
                f"result for the new settings; run `dvc repro --force --single-item {name}`, "
                "and then run again."
            )


def md5_of(data: bytes) -> str:
    """The hash by which DVC knows a file."""
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
