"""The built-in data set: drawn shapes among clutter, on crops of two photographs."""

import colorsys
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from rcnn.pipeline.boxes import area, pairwise_iou
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import write_text
from rcnn.pipeline.parallel import progress

KINDS = ("arrow", "heart", "moon", "ring", "star")
SMALLEST, LARGEST = 28, 160  # an object's longer side, in pixels
MAX_HIDDEN = 0.2  # the share of a box that another may cover
OVERSAMPLING = 3  # shapes are drawn this much larger and reduced, for smooth edges
BORDER = 2  # the width of a shape's white edge, in pixels

CREDITS = """\
Made by `rcnn sample`. The backgrounds are altered crops of two photographs that come with
scikit-learn, both under CC BY 2.0 (https://creativecommons.org/licenses/by/2.0/):

- china.jpg: https://www.flickr.com/photos/danielbuechele/6061409035/
- flower.jpg: https://www.flickr.com/photos/vultilion/6056698931/
"""


def write_sample(folder: Path, *, train: int = 64, test: int = 24, seed: int = 0) -> None:
    """Write a VOC tree with the splits `train` and `test` into a new or empty folder.

    An image depends only on the seed, its split and its number, so a larger set extends a
    smaller one. With the same versions of the libraries, the files are the same byte for byte.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Name a new or empty one.")
    photographs = [_photograph("china.jpg"), _photograph("flower.jpg")]
    (folder / "JPEGImages").mkdir(parents=True)
    for stream, (split, count) in enumerate([("train", train), ("test", test)]):
        names = [f"{split}_{number:04}" for number in range(count)]
        for number, name in enumerate(progress(names, split, count)):
            rng = np.random.default_rng([seed, stream, number])
            image = _background(photographs[number % 2], rng)
            _add_clutter(image, rng)
            # The first kind goes round, so that five images are enough to have them all.
            kinds = [KINDS[number % len(KINDS)], *rng.choice(KINDS, rng.integers(2, 7))]
            boxes = add_objects(image, kinds, rng)
            Image.fromarray(image).save(folder / "JPEGImages" / f"{name}.jpg", quality=92)
            write_text(folder / "Annotations" / f"{name}.xml", _xml(name, image, kinds, boxes))
        write_text(
            folder / "ImageSets" / "Main" / f"{split}.txt", "".join(f"{name}\n" for name in names)
        )
    write_text(folder / "README.md", CREDITS)


def add_objects(image: np.ndarray, kinds: list[str], rng: np.random.Generator) -> np.ndarray:
    """Paint one shape of each of `kinds` on `image`; return their tight boxes, (n, 4) integers."""
    boxes = np.zeros((0, 4), int)
    for kind in kinds:
        box = None
        while box is None:  # a shape that finds no room is drawn again, at another size
            cover, inside = _masks(kind, rng)
            box = _free_place(cover.shape, image.shape, boxes, rng)
        x1, y1, x2, y2 = box
        hue = rng.random()
        top, bottom = _colour(hue, 0.6, 1), _colour(hue - 0.05, 0.95, 0.85)
        paint = np.linspace(top, bottom, y2 - y1, dtype=np.float32)[:, None]
        cover, inside = cover[..., None] / np.float32(255), inside[..., None] / np.float32(255)
        patch = image[y1:y2, x1:x2]
        patch[:] = (patch * (1 - cover) + 255 * (cover - inside) + paint * inside).round()
        boxes = np.vstack([boxes, box])
    return boxes


def _photograph(name: str) -> np.ndarray:
    """Read one of scikit-learn's photographs without the second it takes to import the package."""
    path = distribution("scikit-learn").locate_file(f"sklearn/datasets/images/{name}")
    with Image.open(str(path)) as photograph:
        return np.asarray(photograph)


def _background(photograph: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    width, height = int(rng.integers(380, 421)), int(rng.integers(280, 321))
    room = np.array(photograph.shape[:2])
    size = np.array([height, width])
    size = (size * (room / size).min() * rng.uniform(0.55, 1)).astype(int)
    top, left = rng.integers(room - size + 1)
    crop = cv2.resize(photograph[top : top + size[0], left : left + size[1]], (width, height))
    if rng.random() < 0.5:
        crop = cv2.flip(crop, 1)
    return cv2.convertScaleAbs(crop, alpha=rng.uniform(0.7, 0.9), beta=rng.uniform(5, 25))


def _add_clutter(image: np.ndarray, rng: np.random.Generator) -> None:
    """Scatter unlabelled dots, tiles and streamers, in colours like those of the objects."""
    for _ in range(rng.integers(10, 18)):
        colour = _colour(rng.random(), rng.uniform(0.4, 0.8), 0.95)
        centre = complex(*rng.uniform(0, image.shape[1::-1]))
        turn = np.exp(2j * np.pi * rng.random())
        choice = rng.random()
        if choice < 0.35:
            along = np.linspace(-1, 1, 24) * rng.uniform(15, 40)
            wave = centre + turn * (along + 4j * np.sin(along / rng.uniform(3, 7)))
            cv2.polylines(image, [_points(16 * wave)], False, colour, 2, cv2.LINE_AA, shift=4)
        else:
            shape = _arc(0, 2, 20) if choice < 0.7 else _arc(0, 1.5, 4)
            patch = centre + turn * shape * rng.uniform(3, 15)
            cv2.fillPoly(image, [_points(16 * patch)], colour, cv2.LINE_AA, shift=4)


def _outlines(kind: str) -> list[np.ndarray]:
    """A shape's outer edge and then its holes, with points as complex numbers x + iy."""
    if kind == "arrow":
        half = np.array([-1 + 0.27j, 0.15 + 0.27j, 0.15 + 0.7j])
        return [np.concatenate([half, [1], half[::-1].conj()])]
    if kind == "heart":
        lobe = 0.5 + 0.5 * _arc(-1, 0.25, 24)
        return [np.concatenate([lobe, [1.2j], -lobe[::-1].conj()])]
    if kind == "moon":
        outer = _arc(0.3, 1.7, 40)
        return [np.concatenate([outer, 0.35 + abs(outer[0] - 0.35) * _arc(1.59, 0.41, 32)])]
    if kind == "ring":
        return [_arc(0, 2, 64), 0.55 * _arc(0, 2, 48)]
    return [_arc(0, 1.8, 10) * np.tile([1, 0.48], 5)]


def _masks(kind: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A turned and sized shape with and without its border: uint8 opacities, cut to the shape."""
    side = round(SMALLEST * (LARGEST / SMALLEST) ** rng.random() ** 0.8)
    turn = np.exp(2j * np.pi * rng.random())
    outlines = [turn * outline for outline in _outlines(kind)]
    x, y = outlines[0].real, outlines[0].imag
    corner = complex(x.min(), y.min())
    factor = (side - 2 * BORDER) / max(np.ptp(x), np.ptp(y))
    polygons = [
        _points(((outline - corner) * factor + BORDER * (1 + 1j)) * OVERSAMPLING)
        for outline in outlines
    ]
    large = np.zeros((side * OVERSAMPLING, side * OVERSAMPLING), np.uint8)
    cv2.fillPoly(large, polygons, 255)
    inside = cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)
    cv2.polylines(large, polygons, True, 255, 2 * BORDER * OVERSAMPLING)
    cover = cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)
    left, top, width, height = cv2.boundingRect(cover)
    tight = np.s_[top : top + height, left : left + width]
    return cover[tight], inside[tight]


def _free_place(
    shape: tuple[int, ...],
    image_shape: tuple[int, ...],
    taken: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """A box of the given shape that overlaps the taken ones mildly at most, if one turns up."""
    size = np.array(shape[1::-1])
    corners = rng.integers(image_shape[1::-1] - size + 1, size=(30, 2))
    places = np.hstack([corners, corners + size])
    shared = MAX_HIDDEN * np.minimum(size.prod(), area(taken))
    most_iou = shared / (size.prod() + area(taken) - shared)
    free = (pairwise_iou(places, taken) <= most_iou).all(axis=1)
    return places[free.argmax()] if free.any() else None


def _arc(start: float, stop: float, count: int) -> np.ndarray:
    """Points on the unit circle; the angles are in half turns."""
    return np.exp(1j * np.pi * np.linspace(start, stop, count))


def _points(outline: np.ndarray) -> np.ndarray:
    return np.column_stack([outline.real, outline.imag]).round().astype(np.int32)


def _colour(hue: float, saturation: float, value: float) -> list[float]:
    return [255 * channel for channel in colorsys.hsv_to_rgb(hue % 1, saturation, value)]


def _xml(name: str, image: np.ndarray, kinds: list[str], boxes: np.ndarray) -> str:
    """A VOC annotation, whose corners are one-based and inclusive."""
    height, width, depth = image.shape
    objects = "".join(
        f"  <object>\n    <name>{kind}</name>\n    <difficult>0</difficult>\n"
        f"    <bndbox><xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox>\n  </object>\n"
        for kind, (x1, y1, x2, y2) in zip(kinds, boxes, strict=True)
    )
    return (
        f"<annotation>\n  <filename>{name}.jpg</filename>\n"
        f"  <size><width>{width}</width><height>{height}</height><depth>{depth}</depth></size>\n"
        f"{objects}</annotation>\n"
    )
