"""What later stages know of each image, and how they get its pixels."""

import base64
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.images import read_bytes
from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.data.text import load_json
from rcnn.pipeline.files import read_json, write_json


@dataclass(frozen=True)
class ImageRecord:
    """One image of a data set, wherever the data set lies."""

    name: str  # unique: the POSIX path from the data set's root
    sha256: str  # of the encoded image
    width: int  # upright
    height: int
    file: str = ""  # the path from DATA's folder, where that is not `name`


def save_records(path: Path, records: Iterable[ImageRecord]) -> None:
    write_json(path, [vars(record) for record in sorted(records, key=lambda r: r.name)])


def load_records(path: Path) -> list[ImageRecord]:
    """The saved records, sorted by name."""
    return [ImageRecord(**fields) for fields in read_json(path)]


def read_record(data_path: Path, record: ImageRecord) -> np.ndarray:
    """The image as `read_image` gives it."""
    return open_record(data_path, record).full()


def open_record(data_path: Path, record: ImageRecord) -> Photo:
    """`data_path` is the folder or file given as DATA."""
    file = os.path.normpath(data_folder(data_path) / (record.file or record.name))
    data = image_bytes(file)
    if hashlib.sha256(data).hexdigest() != record.sha256:
        raise FileError(file, "has changed since the data set was checked; run again.")
    return Photo(data, file)


def data_folder(data_path: Path) -> Path:
    """The folder given as DATA, or the one that holds the file given."""
    data_path = data_path.expanduser()
    return (data_path if data_path.is_dir() else data_path.parent).resolve()


def image_bytes(file: str) -> bytes:
    """The bytes of an image file, or of the image inside a LabelMe file."""
    if not file.lower().endswith(".json"):
        return read_bytes(file)
    try:
        return base64.b64decode(load_json(file)["imageData"])
    except (KeyError, TypeError, ValueError):
        raise FileError(file, "its imageData is missing or is not base64.") from None
