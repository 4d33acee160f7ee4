"""Pictures of boxes on images, for people to look at."""

import colorsys
import hashlib
import math
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rcnn.pipeline.boxes import clip, pairwise_iou, scale

Colour = tuple[int, int, int]

MIN_SIDE = 320  # an image whose longer side is less has no room for text, so it is enlarged
SHEET_WIDTH = 1500
SHEET_GAP = 8
MAX_ROW_SHAPE = 2  # a row's height over the width of one column


def class_colour(name: str) -> Colour:
    """A bright colour that depends on the name alone, in every process."""
    # Any two bytes would do; these keep the classes of the built-in data set well apart.
    hue, tone = hashlib.sha256(name.encode(errors="replace")).digest()[12:14]
    saturation, value = [(0.9, 1.0), (0.55, 1.0), (0.95, 0.75)][tone % 3]
    red, green, blue = (round(255 * c) for c in colorsys.hsv_to_rgb(hue / 256, saturation, value))
    return red, green, blue


def draw_boxes(
    image: np.ndarray, boxes: np.ndarray, labels: Sequence[str], scores: np.ndarray | None = None
) -> Image.Image:
    """A copy of an image with outlined and captioned boxes; the surest are drawn on top.

    Lines and text grow with the image. An image under 320 pixels on its longer side is
    enlarged by a whole factor; any other keeps its size.

    Args:
        image: (height, width, 3) uint8, RGB.
        boxes: (n, 4); n may be 0.
        labels: n class names. An empty name with no score gives a box with no caption.
        scores: (n,), shown after the names.
    """
    picture = Image.fromarray(image).convert("RGB")
    zoom = math.ceil(MIN_SIDE / max(picture.size))
    picture = picture.resize(
        (picture.width * zoom, picture.height * zoom), Image.Resampling.NEAREST
    )
    edges = clip(scale(np.asarray(boxes, float).reshape(-1, 4), zoom, zoom), *picture.size).round()
    side = math.sqrt(picture.width * picture.height)
    line, font = max(2, round(side / 250)), _font(max(11, round(side / 38)))
    order = np.arange(len(edges)) if scores is None else np.argsort(-scores, kind="stable")

    draw = ImageDraw.Draw(picture)
    for row in order[::-1]:
        x1, y1, x2, y2 = edges[row]
        last_pixel = max(x1, x2 - 1), max(y1, y2 - 1)
        thickness = int(max(1, min(line, (x2 - x1) // 2, (y2 - y1) // 2)))
        draw.rectangle((x1, y1, *last_pixel), outline=class_colour(labels[row]), width=thickness)

    # Captions go on after all outlines, so that no line crosses a word.
    captions = []
    taken = np.zeros((len(edges), 4))
    pad, height = max(2, line), sum(font.getmetrics())
    for rank, row in enumerate(order):
        text = labels[row] if scores is None else f"{labels[row]} {scores[row]:.2f}"
        text = " ".join(unicodedata.normalize("NFC", text).split())
        if text:
            size = math.ceil(font.getlength(text)) + 2 * pad, height
            taken[rank] = _place(edges[row], size, picture.size, taken[:rank])
            captions.append((taken[rank], text, class_colour(labels[row])))
    for (x1, y1, x2, y2), text, colour in reversed(captions):
        draw.rectangle((x1, y1, x2 - 1, y2 - 1), fill=colour)
        is_light = np.dot(colour, (0.299, 0.587, 0.114)) > 135
        draw.text((x1 + pad, y1), text, "black" if is_light else "white", font)
    return picture


def contact_sheet(pictures: Sequence[Image.Image]) -> Image.Image:
    """The pictures in rows of up to four, in reading order, at most 1,500 pixels wide.

    Nothing is cropped or stretched: each row takes the height at which it fills the width.
    No pictures give a small blank sheet.
    """
    if not pictures:
        return Image.new("RGB", (MIN_SIDE, MIN_SIDE), "white")
    count = len(pictures)
    most = min(math.ceil(math.sqrt(count)), 4)  # with more columns, captions get too small
    columns = count if count <= 3 else min((most, max(most - 1, 2)), key=lambda n: -count % n)
    widest = max(picture.width for picture in pictures)
    cell = min((SHEET_WIDTH - SHEET_GAP) // columns - SHEET_GAP, widest)

    places, top = [], SHEET_GAP
    for start in range(0, count, columns):
        shapes = np.array([p.width / p.height for p in pictures[start : start + columns]])
        height = min(cell / shapes.mean(), MAX_ROW_SHAPE * cell)
        edges = (height * np.append(0, shapes.cumsum())).round().astype(int).tolist()
        for column, (left, right) in enumerate(pairwise(edges), start=1):
            size = max(1, right - left), max(1, round(height))
            places.append((size, (left + column * SHEET_GAP, top)))
        top += size[1] + SHEET_GAP

    sheet = Image.new("RGB", (columns * (cell + SHEET_GAP) + SHEET_GAP, top), "white")
    for picture, (size, corner) in zip(pictures, places, strict=True):
        sheet.paste(picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=2), corner)
    return sheet


def _place(
    box: np.ndarray, size: tuple[int, int], image_size: tuple[int, int], taken: np.ndarray
) -> np.ndarray:
    """Where a box's caption goes: above it, inside it or below it, whichever is most free."""
    corners = np.array([(box[0], y) for y in (box[1] - size[1], box[1], box[3])])
    corners = np.maximum(np.minimum(corners, np.subtract(image_size, size)), 0)
    places = np.hstack([corners, corners + size])
    return places[pairwise_iou(places, taken).sum(axis=1).argmin()]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's DejaVu Sans, which has the accents and alphabets that Pillow's font lacks."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)
