"""Examples at other sizes, up to that of a camera's photographs."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
from PIL import Image

from benchmarks.examples import Example, Label, placed
from rcnn.pipeline.data.images import read_image

PHOTO_PIXELS = 12_000_000
SMALL_SIDE = 500
JPEG_QUALITY = 90
NOISE = 4.0  # grey levels; without it, an enlarged image is smooth, and too quick to decode
NOISE_SIDE = 1000


def moved(
    labels: Iterable[Label], zoom: tuple[float, float], x: int = 0, y: int = 0
) -> list[Label]:
    """The labels of an image that was stretched by `zoom`, across and down, and put at (x, y)."""
    return [
        label._replace(
            box=tuple(np.round(np.multiply(label.box, zoom * 2) + (x, y) * 2, 2).tolist())
        )
        for label in labels
    ]


def as_photo(example: Example, folder: Path, pixels: int = PHOTO_PIXELS) -> Example:
    image = np.asarray(read_image(example.file))
    large = _zoomed(image, math.sqrt(pixels / math.prod(image.shape[:2])))
    height, width = large.shape[:2]
    noise = np.tile(_noise(), (height // NOISE_SIDE + 1, width // NOISE_SIDE + 1, 1))
    noisy = cv2.add(large, noise[:height, :width], dtype=cv2.CV_8U)
    return _saved(example, folder, image, noisy)


def as_small(example: Example, folder: Path) -> Example:
    image = np.asarray(read_image(example.file))
    return _saved(example, folder, image, _zoomed(image, SMALL_SIDE / max(image.shape[:2])))


def mean_megabytes(files: Iterable[Path]) -> float:
    return fmean(file.stat().st_size for file in files) / 1e6


@cache
def _noise() -> np.ndarray:
    grey = np.random.default_rng(0).normal(0, NOISE, (NOISE_SIDE, NOISE_SIDE, 1))
    return grey.round().astype(np.int8).repeat(3, axis=2)


def _zoomed(image: np.ndarray, zoom: float) -> np.ndarray:
    size = [max(1, round(zoom * side)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)


def _saved(example: Example, folder: Path, before: np.ndarray, after: np.ndarray) -> Example:
    name = example.name if example.name.endswith(".jpg") else f"{example.name}.jpg"
    zoom = after.shape[1] / before.shape[1], after.shape[0] / before.shape[0]
    saved = placed(name, folder, moved(example.labels, zoom))
    Image.fromarray(after).save(saved.file, quality=JPEG_QUALITY)
    return saved
