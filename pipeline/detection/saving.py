"""Many images' detections in one HDF5 file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from rcnn.pipeline.detections import Detections
from rcnn.pipeline.tables import Table, write_table


def save_detections(
    path: Path, names: Sequence[str], detections: Iterable[Detections], classes: list[str]
) -> None:
    """Labels are stored as indices into `classes`."""
    index = {name: number for number, name in enumerate(classes)}
    rows = (
        vars(found) | {"labels": np.array([index[name] for name in found.labels], np.int32)}
        for found in detections
    )
    write_table(path, names, rows)


def load_detections(path: Path, classes: list[str]) -> dict[str, Detections]:
    """Detections by image name; `classes` starts with those that they were saved with."""
    names = np.array(classes)
    return {
        image: Detections(found["boxes"], found["scores"], names[found["labels"]])
        for image, found in Table(path).items()
    }
