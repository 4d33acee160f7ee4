"""COCO's results format, which knows images and classes by the ids of some file of labels."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rcnn.pipeline.data.coco_export import to_xywh
from rcnn.pipeline.data.formats.coco import by_id
from rcnn.pipeline.data.lookup import AmbiguousName, Index, split_name
from rcnn.pipeline.data.problems import FileError, plural, some
from rcnn.pipeline.data.text import load_json, tidy
from rcnn.pipeline.predicting.classes import match_classes
from rcnn.pipeline.predicting.running import Log, Result


class Ids:
    """The ids that a COCO file gives, or without one, the likeliest.

    Attributes:
        images: ids by file. A file that the labels lack has none, as pycocotools would refuse it.
    """

    def __init__(self, labels: Path | None, files: list[Path], log: Log) -> None:
        self._labels, self._log = labels, log
        if labels is None:
            self.images = _own_ids(files)
            return
        content = load_json(str(labels))
        categories = by_id(str(labels), content, "categories", "name").values()
        self._categories = {tidy(name): entry["id"] for name, entry in categories}
        self.images = _ids_in(labels, content, files)
        if absent := [str(file) for file in files if file not in self.images]:
            if not self.images:
                raise FileError(labels, f"lists none of the images, such as {absent[0]}.")
            count = plural(len(absent), "image")
            log.note(f"Left out {count} that {labels} does not list: {some(absent, 3)}.")

    def categories(self, classes: Sequence[str]) -> dict[str, Any]:
        """Ids by the model's class names."""
        if self._labels is None:
            self._log.note(
                "For pycocotools, name the labels in --ids; these ids may not be theirs."
            )
            return {name: id_ for id_, name in enumerate(classes, start=1)}
        ids, absent = match_classes(classes, self._categories)
        if not ids:
            raise FileError(self._labels, f"has none of the model's classes ({some(classes)}).")
        if absent:
            self._log.note(f"Left out the classes that {self._labels} lacks: {some(absent)}.")
        return ids


def coco_records(
    results: Iterable[Result], images: Mapping[Path, Any], categories: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """COCO's four keys, and the names, by which `rcnn score` matches whatever the ids are."""
    for result in results:
        boxes = to_xywh(result.found.boxes.astype(float)).tolist()
        for row, box in zip(result.found.records(str(result.file)), boxes, strict=True):
            if (label := str(row["label"])) in categories:
                yield {
                    "image_id": images[result.file],
                    "category_id": categories[label],
                    "bbox": box,
                    "score": row["score"],
                    "file_name": row["image"],
                    "category_name": label,
                }


def _own_ids(files: list[Path]) -> dict[Path, Any]:
    """The files' names if all are different numbers, as in COCO itself; else 1, 2, 3 and so on."""
    numbers = [int(file.stem) for file in files if file.stem.isdecimal()]
    ids = numbers if len(set(numbers)) == len(files) else range(1, len(files) + 1)
    return dict(zip(files, ids, strict=True))


def _ids_in(labels: Path, content: Any, files: list[Path]) -> dict[Path, Any]:
    """Each entry finds its image as it does when the labels are read for training."""
    paths = {os.path.abspath(file): file for file in files}
    near = os.path.abspath(labels.parent)
    index = Index(paths, os.path.commonpath([near, *paths]))
    split = split_name(labels.stem) or split_name(os.path.basename(near))
    claims = defaultdict(list)
    entries = by_id(str(labels), content, "images", "file_name", "filename", "coco_url")
    for name, entry in entries.values():
        try:
            if path := index.find(name, near, split):
                claims[path].append((name, entry["id"]))
        except AmbiguousName as error:
            raise FileError(labels, str(error)) from None
    ids = {}
    for path, rivals in claims.items():
        most = max(_agreement(path, name) for name, _ in rivals)
        if len(best := [rival for rival in rivals if _agreement(path, rival[0]) == most]) > 1:
            names = some(name for name, _ in best)
            raise FileError(labels, f"has several entries that fit {paths[path]} ({names}).")
        ids[paths[path]] = best[0][1]
    return ids


def _agreement(path: str, name: str) -> int:
    """The length of a name that the path ends with; 0 for any other."""
    return len(name) if Path(path).as_posix().endswith("/" + name.replace("\\", "/")) else 0
