"""From a folder or file to checked images, labels and splits."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from defusedxml import ElementTree

from rcnn.pipeline.boxes import area, clip
from rcnn.pipeline.data.images import measure, read_bytes
from rcnn.pipeline.data.labels import Objects, Split
from rcnn.pipeline.data.records import ImageRecord, data_folder
from rcnn.pipeline.data.text import read_text
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.parallel import progress, thread_map


@dataclass(frozen=True)
class Dataset:
    root: Path
    images: list[ImageRecord]
    train: Split
    test: Split
    sources: list[Path]
    report: str

    def summary(self) -> str:
        return self.report


def load_dataset(
    path: Path,
    *,
    train: str = "auto",
    test: str = "auto",
    format: str = "auto",
    on_error: str = "stop",
    test_share: float = 0.2,
    seed: int = 0,
) -> Dataset:
    """Read the training and test splits of a VOC tree."""
    root = data_folder(path)
    lists = {file.stem: file for file in root.glob("ImageSets/Main/*.txt")}
    if test == "auto":
        test = "test" if "test" in lists else "val"
    if train == "auto":
        train = "trainval" if "trainval" in lists and test == "test" else "train"
    files = {file.stem: file for file in root.glob("JPEGImages/*")}

    def inspect(stem: str) -> ImageRecord:
        data = read_bytes(files[stem])
        name = files[stem].relative_to(root).as_posix()
        return ImageRecord(name, hashlib.sha256(data).hexdigest(), *measure(data, name)[:2])

    images: list[ImageRecord] = []
    splits = []
    for key, names in ("data.train", train), ("data.test", test):
        if set(names.split("+")) - set(lists):
            raise InputError(f"{key}: {path} has no split {names!r}; it has {sorted(lists)}.")
        stems = sorted({s for n in names.split("+") for s in read_text(str(lists[n])).split()})
        seen = {record.sha256 for record in images}
        records = list(progress(thread_map(inspect, stems), "Checking images", len(stems)))
        records = [record for record in records if record.sha256 not in seen]
        images += records
        splits.append(_split(root, records))
    report = f"VOC: {len(splits[0].objects)} images of {train}, {len(splits[1].objects)} of {test}"
    return Dataset(root, sorted(images, key=lambda r: r.name), splits[0], splits[1], [root], report)


def _split(root: Path, records: list[ImageRecord]) -> Split:
    found = [
        ElementTree.parse(root / "Annotations" / f"{Path(r.name).stem}.xml").findall("object")
        for r in records
    ]
    classes = sorted({item.findtext("name") for items in found for item in items})
    objects = {}
    for record, items in zip(records, found, strict=True):
        tags = "xmin", "ymin", "xmax", "ymax"
        corners = [[float(item.findtext(f"bndbox/{tag}")) for tag in tags] for item in items]
        boxes = np.array(corners, np.float32).reshape(-1, 4)
        kept = area(boxes) > 0
        boxes[:, :2] -= 1
        objects[record.name] = Objects(
            clip(boxes, record.width, record.height),
            np.array([classes.index(item.findtext("name")) for item in items], np.int64),
            np.array([item.findtext("difficult") == "1" for item in items], bool),
            np.zeros(len(items), bool),
        )[kept]
    return Split(classes, objects)
