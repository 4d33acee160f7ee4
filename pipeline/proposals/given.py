"""A user's own proposals, in the form that `rcnn propose` writes."""

import filecmp
import os
from collections import defaultdict
from pathlib import Path, PurePath

import numpy as np

from rcnn.pipeline.boxes import area, clip, scale
from rcnn.pipeline.data.problems import FileError, some
from rcnn.pipeline.data.text import load_json
from rcnn.pipeline.errors import InputError

FORM = "[[x1, y1, x2, y2], ...] in pixels"


class ProposalFile:
    """`{path: [[x1, y1, x2, y2], ...]}`, best first. A path may start anywhere."""

    def __init__(self, file: Path) -> None:
        self.file, self.boxes = file, load_json(str(file))
        if not isinstance(self.boxes, dict):
            raise FileError(file, f"must be a JSON object that gives each image's path {FORM}.")
        self.owners: dict[str, Path] = {}  # the image that each entry has served
        self.by_name = defaultdict(list)
        for key in self.boxes:
            self.by_name[_parts(key)[0]].append(key)

    def __getitem__(self, image: Path) -> np.ndarray:
        """The boxes of the entry whose path agrees with the image's furthest from the end."""
        parts = _parts(str(image.absolute()))
        depths = {key: _agreement(parts, _parts(key)) for key in self.by_name[parts[0]]}
        best = [key for key, depth in depths.items() if depth == max(depths.values())]
        if len(best) != 1:
            found = f"several entries ({some(best)})" if best else "no entry"
            raise FileError(
                self.file, f"has {found} for {image}; give each image one, by its path."
            )
        owner, named = self.owners.setdefault(best[0], image.resolve()), Path(best[0])
        is_another = os.path.isfile(named) and not filecmp.cmp(named, image, shallow=False)
        if owner != image.resolve() or is_another:
            raise FileError(self.file, f"has no entry of its own for {image}, but {named}.")
        try:
            return as_boxes(self.boxes[best[0]])
        except InputError as error:
            raise FileError(self.file, str(error), best[0]) from None


def as_boxes(rows: object) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            boxes = np.array(rows, np.float32)
    except (TypeError, ValueError, OverflowError):
        boxes = np.array(np.nan)
    if boxes.shape == (0,):
        return boxes.reshape(0, 4)
    if boxes.shape[1:] != (4,) or not np.isfinite(boxes).all():
        raise InputError(f"proposals must be {FORM}.")
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise InputError(f"a proposal ends before it starts; write {FORM}, not widths and heights.")
    if len(boxes) and boxes.max() <= 1 and (boxes % 1).any():
        raise InputError(f"the proposals look like fractions of the image; write {FORM}.")
    return boxes


def as_fractions(boxes: np.ndarray, width: int, height: int, max_boxes: int) -> np.ndarray:
    """The first boxes that have an area inside the image."""
    boxes = clip(boxes, width, height)
    return scale(boxes[area(boxes) > 0][:max_boxes], 1 / width, 1 / height)


def _parts(path: str) -> tuple[str, ...]:
    """From the file's name outwards, whatever the separator and the letter case."""
    return PurePath(path.strip().replace("\\", "/").casefold()).parts[::-1] or ("",)


def _agreement(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[int, bool]:
    """How many parts agree, and whether those are all of `second`."""
    pairs = enumerate(zip(first, second, strict=False))
    depth = next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))
    return depth, depth == len(second)
