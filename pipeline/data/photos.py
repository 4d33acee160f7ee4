"""Images whose pixels are decoded on demand, and a large JPEG's no finer than they are needed."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from rcnn.pipeline.boxes import clip
from rcnn.pipeline.data.images import decode, jpeg_header, read_bytes, to_rgb
from rcnn.pipeline.errors import InputError

FACTORS = 8, 4, 2  # by which a JPEG's decoder can shrink each side
# No image is reduced further, so that Selective Search and a backbone of up to 1,000 cells get the
# same pixels, from one decoding, without knowing of each other.
LEAST_PIXELS = 1000 * 14**2
SLACK = 0.9  # the share of the pixels asked for that is enough: 5% off each side

# The EXIF orientations that take the stored right or bottom edge to the left, and to the top.
_TO_LEFT, _TO_TOP = (2, 3, 6, 7), (3, 4, 7, 8)


@dataclass(frozen=True)
class Reduced:
    """Upright RGB pixels, each of which stands for `factor` x `factor` of the image's.

    A side that is no multiple of `factor` is rounded up, so the pixels overhang the image.
    """

    pixels: np.ndarray
    size: tuple[int, int]  # the image's own width and height
    factor: int = 1
    overhang: tuple[int, int] = (0, 0)  # at the left and the top, in the image's pixels

    def from_image(self, boxes: np.ndarray) -> np.ndarray:
        """Boxes in the image, as boxes in `pixels`."""
        return (boxes + np.array(self.overhang * 2, boxes.dtype)) / self.factor

    def to_image(self, boxes: np.ndarray) -> np.ndarray:
        """Undoes `from_image`, and clips to the image."""
        return clip(boxes * self.factor - np.array(self.overhang * 2, boxes.dtype), *self.size)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The whole image, as a box in `pixels`."""
        return tuple(self.from_image(np.array([0, 0, *self.size], float)).tolist())


class Photo:
    """An image of a known upright `size`: its width and height."""

    def __init__(self, content: np.ndarray | bytes, name: str | Path = "") -> None:
        """`content` is RGB pixels, or a file's bytes; `name` is for messages."""
        self._name, self._jpeg, self._orientation = name, b"", 1
        self._decoded: dict[int, np.ndarray] = {}  # by factor
        if isinstance(content, bytes) and (header := jpeg_header(content, name)):
            self._jpeg, (width, height, self._orientation) = content, header
        else:
            self._decoded[1] = decode(content, name) if isinstance(content, bytes) else content
            height, width = self._decoded[1].shape[:2]
        self.size = width, height

    def full(self) -> np.ndarray:
        """The pixels as `read_image` gives them."""
        return self._at(1)

    def reduced(self, needed: float = 0) -> Reduced:
        """The fewest pixels that are about `needed` or more. Only a JPEG's can be fewer than all.

        They depend on the content and `needed` alone, whatever was asked for before.
        """
        width, height = self.size
        most = width * height / (SLACK * max(needed, LEAST_PIXELS)) if self._jpeg else 1
        factor = next((f for f in FACTORS if f**2 <= most and f <= min(self.size)), 1)
        left, top = self._orientation in _TO_LEFT, self._orientation in _TO_TOP
        overhang = -width % factor * left, -height % factor * top
        return Reduced(self._at(factor), self.size, factor, overhang)

    def _at(self, factor: int) -> np.ndarray:
        if factor not in self._decoded:
            self._decoded[factor] = decode(self._jpeg, self._name, factor)
        return self._decoded[factor]


Picture = str | os.PathLike[str] | Image.Image | np.ndarray | Photo


def as_photo(image: Picture) -> Photo:
    if isinstance(image, Photo):
        return image
    if isinstance(image, str | os.PathLike):
        return Photo(read_bytes(Path(image)), Path(image))
    if isinstance(image, Image.Image):
        try:
            return Photo(to_rgb(image))
        except OSError as error:  # Pillow decodes a file only now
            raise InputError(f"image is damaged and cannot be decoded ({error}).") from None
    is_array = isinstance(image, np.ndarray)
    if not (is_array and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size):
        found = f"{image.dtype} of shape {image.shape}" if is_array else type(image).__name__
        raise InputError(
            "image must be a path, a Pillow image, or uint8 RGB of shape (height, width, 3); "
            f"found {found}."
        )
    return Photo(np.ascontiguousarray(image))
