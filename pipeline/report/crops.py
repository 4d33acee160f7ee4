"""Small JPEG pictures of the place where something went wrong."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from rcnn.pipeline.data.photos import Photo, Reduced
from rcnn.pipeline.evaluation.mistakes import Box, Outcome
from rcnn.pipeline.evaluation.suspects import Suspect
from rcnn.pipeline.parallel import thread_map

SIDE = 240  # pixels, at most
QUALITY = 72
CONTEXT = 1.5  # a crop's side over the longer side of its boxes
MIN_WINDOW = 48  # so that a tiny object is enlarged, but keeps some surroundings
MAX_WORKERS = 2  # each holds a whole image

Case = Outcome | Suspect
Window = tuple[int, int, int, int]


@dataclass(frozen=True)
class Crop:
    """A JPEG in base 64, and the `window` of the image, x1, y1, x2, y2, that it shows."""

    jpeg: str
    window: Window

    def place(self, box: Box) -> list[float]:
        """A box's x, y, width and height, in percent of a square that the crop is centred in."""
        corner, far = np.reshape(self.window, (2, 2))
        side = (far - corner).max()
        start, end = (np.reshape(box.edges, (2, 2)) - (corner + far - side) / 2) * 100 / side
        return np.append(start, np.maximum(end - start, 1)).round(1).tolist()


def crops(cases: Iterable[Case], read: Callable[[str], Photo]) -> dict[Case, Crop]:
    """A crop for each case. `read` gives an image by its name, and is asked once."""
    by_image = defaultdict(list)
    for case in cases:
        by_image[case.image].append(case)

    def cut(name: str) -> dict[Case, Crop]:
        photo = read(name)
        windows = {case: _window(case, photo.size) for case in by_image[name]}
        smallest = min(max(x2 - x1, y2 - y1) for x1, y1, x2, y2 in windows.values())
        reduced = photo.reduced(math.prod(photo.size) * (SIDE / smallest) ** 2)
        return {case: _crop(reduced, window) for case, window in windows.items()}

    return {k: v for some in thread_map(cut, by_image, MAX_WORKERS) for k, v in some.items()}


def _window(case: Case, size: tuple[int, int]) -> Window:
    """The boxes and their surroundings: a square, as far as the image allows."""
    corners = np.reshape([box.edges for box in (case.label, case.detection) if box], (-1, 2))
    low, high = corners.min(axis=0), corners.max(axis=0)
    sides = np.minimum(round(max(CONTEXT * (high - low).max(), MIN_WINDOW)), size)
    start = np.clip(((low + high - sides) / 2).round().astype(int), 0, size - sides)
    return tuple(np.append(start, start + sides).tolist())


def _crop(reduced: Reduced, window: Window) -> Crop:
    x1, y1, x2, y2 = reduced.from_image(np.array(window)).round().astype(int).tolist()
    picture, file = Image.fromarray(reduced.pixels[y1:y2, x1:x2]), io.BytesIO()
    picture.thumbnail((SIDE, SIDE))
    picture.save(file, "JPEG", quality=QUALITY)
    return Crop(base64.b64encode(file.getvalue()).decode(), window)
