"""The last run of a version of a project: its settings, its metrics, and what lies behind them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.problems import some
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.saving import load_detections
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.evaluation.metrics import MEANINGS
from rcnn.pipeline.evaluation.pairing import Evidence
from rcnn.project import documents, graph, params
from rcnn.project.lockfile import Lockfile
from rcnn.project.receipts import md5_of
from rcnn.project.versions import Version
from rcnn.stages import paths

SPLITS = {
    "train": paths.TRAIN_LABELS,
    "calibration": paths.CALIBRATION_LABELS,
    "test": paths.TEST_LABELS,
}


@dataclass(frozen=True)
class Run:
    version: Version
    lock: Lockfile
    settings: dict[str, Any]  # by dotted key, as they were when it ran
    metrics: dict[str, float | None]  # those of MEANINGS in `metrics.json`
    classes: dict[str, float | None]  # and each class's AP50
    notes: list[str]


class MissingEvidence(Exception):
    """Its text says which files are missing, and how to get them."""


def load_run(version: Version) -> Run:
    name, lock, stored = version.name, Lockfile(version), version.read(paths.METRICS)
    if stored is None:
        advice = "commit it after training" if version.commit else "run `rcnn train` there first"
        raise InputError(f"{name} has no results ({paths.METRICS.as_posix()}); {advice}.")
    if lock.is_unfinished():
        raise InputError(
            f"The last run of {name} has not finished, so its results are not those of its "
            "settings; finish it with `rcnn train`, or name an earlier commit."
        )
    notes, ran = [], dict(_flatten(lock.values()))
    try:
        text = version.read(Path(params.FILE)) or b""
        written = dict(_flatten(documents.parse(text, f"{name}: {params.FILE}")))
    except InputError as error:
        written = {}
        notes.append(f"{error} The settings shown are those that it ran with.")
    if edited := [key for key, value in ran.items() if written.get(key, value) != value]:
        notes.append(
            f"{name}: {params.FILE} was edited after the last run ({some(edited)}). The settings "
            "and results shown are those of that run."
        )
    # git may have changed the line ends
    if lock.md5(paths.METRICS) not in (None, md5_of(stored.replace(b"\r\n", b"\n"))):
        notes.append(f"{name}: {paths.METRICS.name} is not the one that {graph.RECORDS} records.")
    return Run(version, lock, written | ran, *_figures(stored, name), notes)


def load_evidence(run: Run) -> Evidence:
    """The run's labels and detections, or MissingEvidence."""
    name, needed = run.version.name, [paths.IMAGES, paths.TEST_LABELS, paths.DETECTIONS]
    if "evaluate" not in run.lock.stages:
        raise MissingEvidence(f"{name} has no {graph.RECORDS} that says what it ran.")
    files = {path: file for path in {*needed, *SPLITS.values()} if (file := run.lock.locate(path))}
    if missing := [path.name for path in needed if path not in files]:
        fetch = (
            "`dvc fetch --all-commits` or `dvc exp pull`" if run.version.commit else "`dvc fetch`"
        )
        raise MissingEvidence(
            f"DVC's cache lacks {some(missing)} of {name}, as in a fresh clone or after `dvc gc`. "
            f"Run {fetch} if they were pushed, or train that version again."
        )
    splits = {split: Split.load(files[path]) for split, path in SPLITS.items() if path in files}
    hashes = {record.name: record.sha256 for record in load_records(files[paths.IMAGES])}
    detections = load_detections(files[paths.DETECTIONS], splits["test"].classes)
    return Evidence(hashes, splits, detections)


def _figures(stored: bytes, name: str) -> tuple[dict[str, float | None], dict[str, float | None]]:
    def figure(value: Any) -> float | None:
        return None if value is None else float(value)

    try:
        metrics = json.loads(stored)
        classes = {label: figure(each["AP50"]) for label, each in metrics["classes"].items()}
        return {key: figure(metrics.get(key)) for key in MEANINGS}, classes
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(
            f"{name}: {paths.METRICS.as_posix()} is damaged; `rcnn train` writes it again."
        ) from None


def _flatten(block: object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Values by dotted key, unchecked: an old revision may have keys that are gone now."""
    for name, value in block.items() if isinstance(block, dict) else ():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
