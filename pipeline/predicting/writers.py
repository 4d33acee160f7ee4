"""Preparing an output of any format, so that its faults show before the model loads."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TextIO

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.predicting.coco_results import Ids, coco_records
from rcnn.pipeline.predicting.label_folder import LabelFolder
from rcnn.pipeline.predicting.listings import records, write_csv, write_list
from rcnn.pipeline.predicting.running import Log, Result
from rcnn.pipeline.predicting.sources import Sources

Write = Callable[[Iterable[Result], Sequence[str]], None]  # takes the results and model's classes
Plan = tuple[list[Path], Write]  # the files that the output wants results for, and its writer


def plan_labels(folder: Path, format: str, sources: Sources, log: Log) -> Plan:
    labels = LabelFolder(folder, format, sources, log)
    return labels.unlabelled(), labels.write


def plan_listing(output: AbstractContextManager[TextIO], format: str, sources: Sources) -> Plan:
    def write(results: Iterable[Result], classes: Sequence[str]) -> None:
        with output as file:
            if format == "csv":
                write_csv(file, records(results), bool(sources.videos))
            else:
                write_list(file, records(results))

    return sources.files, write


def plan_coco(
    output: AbstractContextManager[TextIO], labels: Path | None, sources: Sources, log: Log
) -> Plan:
    if videos := sources.videos:
        raise InputError(
            f"{videos[0]}: COCO results cannot hold a video; use --format json or csv."
        )
    ids = Ids(labels, sources.files, log)

    def write(results: Iterable[Result], classes: Sequence[str]) -> None:
        categories = ids.categories(classes)
        with output as file:
            write_list(file, coco_records(results, ids.images, categories))

    return [file for file in sources.files if file in ids.images], write
