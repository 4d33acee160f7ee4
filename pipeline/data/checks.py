"""Checking sheets against their images, and repairing what has one right repair."""

import hashlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from rcnn.pipeline.data.images import Header, measure
from rcnn.pipeline.data.problems import FileError, Level
from rcnn.pipeline.data.raw import Sheet
from rcnn.pipeline.data.records import image_bytes
from rcnn.pipeline.parallel import progress, thread_map

MIN_SIDE = 0.1  # pixels; a thinner box has no area worth the name
ROUNDING = 0.5  # pixels past the edge that are clipped without a word
MAX_FRACTION = 2  # a relative box may stick out of the image, but not by this much
MANY = 0.2  # the share of boxes from which a fault is the file's convention, not a slip
BATCH = 16  # images to a task


@dataclass(frozen=True, slots=True)
class Pixels:
    """What decoding showed. An absent image has no digest, and perhaps an infinite size."""

    sha256: str
    width: float  # upright
    height: float
    orientation: int = 1


@dataclass(frozen=True, slots=True, eq=False)
class Checked:
    """An image with its boxes in our convention."""

    sheet: Sheet
    pixels: Pixels
    boxes: np.ndarray  # (n, 4) float32
    labels: list[str]
    flags: np.ndarray  # (n,) of raw.DIFFICULT and raw.CROWD

    @property
    def file(self) -> str:
        """The image's path, or where it would be."""
        sheet = self.sheet
        name = sheet.wanted.replace("\\", "/")
        return sheet.image or os.path.normpath(os.path.join(sheet.report.folder, name))


def decode_images(files: list[str], sound: dict[str, Header]) -> Iterator[Pixels | FileError]:
    """Hash each file, on all cores. Those not in `sound`, by hash, are decoded and added to it."""

    def inspect(file: str) -> Pixels | FileError:
        try:
            data = image_bytes(file)
            if (sha256 := hashlib.sha256(data).hexdigest()) not in sound:
                sound[sha256] = measure(data, file)
            return Pixels(sha256, *sound[sha256])
        except FileError as error:
            return error

    batches = (files[start : start + BATCH] for start in range(0, len(files), BATCH))
    results = thread_map(lambda batch: list(map(inspect, batch)), batches)
    yield from progress(chain.from_iterable(results), "Images", len(files))


def check_boxes(found: list[tuple[Sheet, Pixels]]) -> list[Checked]:
    """Bring the boxes of one split to upright pixel edges, all at once for speed."""
    if not found:
        return []
    sheets = [sheet for sheet, _ in found]
    counts = [len(sheet.labels) for sheet in sheets]
    owner = np.repeat(np.arange(len(sheets)), counts)
    ends = np.cumsum(counts).tolist()
    spans = [slice(end - count, end) for end, count in zip(ends, counts, strict=True)]
    rows = np.frombuffer(b"".join(sheet.rows for sheet in sheets)).reshape(-1, 6)
    written = rows[:, :4]
    relative, one_based, sized = np.array(
        [(s.convention.relative, s.convention.one_based, s.convention.sized) for s in sheets]
    )[owner].T

    def tell(mask: np.ndarray, level: Level | None, kind: str, message: str) -> None:
        for row in np.flatnonzero(mask).tolist():
            sheet, at = sheets[owner[row]], int(rows[row, 5])
            label = sheet.labels[row - spans[owner[row]].start]
            corners = ", ".join(f"{value:g}" for value in written[row].tolist())
            text = f"the {label} box with corners ({corners}) {message}."
            if level:
                sheet.tell(level, kind, text, at)
            else:
                sheet.fault(kind, text, at)

    def stop(mask: np.ndarray, kind: str, message: str) -> None:
        first = int(mask.argmax())
        message = f"{mask.sum():,} of {len(mask):,} boxes, from this one on, {message}."
        sheets[owner[first]].tell("error", kind, message, int(rows[first, 5]))

    inverted = (written[:, 2:] - written[:, :2]).min(axis=1) < 0
    if _many(inverted):
        guess = "the values may be x, y, w, h (width and height) where corners are expected"
        guess = "a width or height is negative" if (sized | relative).any() else guess
        stop(inverted, "inverted boxes", f"end before they start: {guess}")
    else:
        tell(inverted, "repair", "corners reordered", "ends before it starts")
    boxes = np.sort(written.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    too_large = relative & (np.abs(boxes) > MAX_FRACTION).any(axis=1)
    tell(too_large, None, "pixels for fractions", "must be in fractions of the image, 0 to 1")
    small = ~relative & (boxes <= 1).all(axis=1)
    if small.all() and ((boxes > 0) & (boxes < 1)).any():
        stop(small, "fractions for pixels", "lie within one pixel: give pixels, not fractions")

    # A VOC box with xmin = xmax is one pixel wide by the rules, but in practice a stray click.
    flat = (boxes[:, 2:] == boxes[:, :2]).any(axis=1)
    starts = boxes[:, :2]
    starts[...] = np.where(one_based[:, None] & (starts >= 0), np.maximum(starts - 1, 0), starts)
    for (sheet, pixels), span in zip(found, spans, strict=True):
        if span.stop > span.start:
            _fit(boxes[span], sheet, pixels)

    limits = np.array([(p.width, p.height) * 2 for _, p in found], float)[owner]
    clipped = np.clip(boxes, 0, limits).astype(np.float32)
    sound = np.array([not sheet.broken for sheet in sheets])[owner]
    flat |= (boxes[:, 2:] - boxes[:, :2] < MIN_SIDE).any(axis=1)
    outside = ~flat & (clipped[:, 2:] - clipped[:, :2] < MIN_SIDE).any(axis=1)
    kept = ~flat & ~outside
    cut = np.abs(clipped - boxes).max(axis=1) > ROUNDING
    sides = boxes[:, 2:] - boxes[:, :2]
    as_corners = ((sides > boxes[:, :2]) & (sides <= limits[:, :2] + 1)).all(axis=1)
    if sized.all() and len(cut) >= 5 and _many(cut) and as_corners.all():
        stop(cut, "corners for sizes", "pass the image's edge: bbox may be x1, y1, x2, y2")
    tell(sound & flat, "repair", "empty box dropped", "has no area")
    tell(sound & outside, "repair", "outside box dropped", "lies outside the image")
    tell(sound & kept & cut, "repair", "box clipped", "passes the image's edge")

    flags = rows[:, 4].astype(np.uint8)
    incomplete = set(owner[~kept].tolist())
    checked = []
    for index, ((sheet, pixels), span) in enumerate(zip(found, spans, strict=True)):
        mine = clipped[span], sheet.labels, flags[span]
        if index in incomplete:
            keep = kept[span]
            mine = mine[0][keep], list(compress(sheet.labels, keep)), mine[2][keep]
        if not sheet.broken:
            checked.append(Checked(sheet, pixels, *mine))
    return checked


def _many(mask: np.ndarray) -> bool:
    count = int(mask.sum())
    return count > max(2, MANY * len(mask)) or count == len(mask) > 1


def _fit(boxes: np.ndarray, sheet: Sheet, pixels: Pixels) -> None:
    """Move boxes, in place, from the image that they were drawn on to the upright one."""
    upright = pixels.width, pixels.height
    drawn = sheet.size or upright
    raw = not _same_shape(drawn, upright) if drawn != upright else False
    if raw and not (pixels.orientation > 4 and _same_shape(drawn, upright[::-1])):
        sheet.fault("size mismatch", f"{_sizes(sheet, upright)}; label it again.", sheet.line)
        return
    target = upright[::-1] if raw else upright
    if sheet.convention.relative:
        boxes *= target * 2
    elif drawn != target:
        boxes *= (target[0] / drawn[0], target[1] / drawn[1]) * 2
        sheet.tell("repair", "boxes rescaled", f"{_sizes(sheet, upright)}.", sheet.line)
    if raw:
        _turn(boxes, pixels)
        message = f"{_sizes(sheet, upright)} once upright."
        sheet.tell("repair", "boxes turned with the image", message, sheet.line)
    elif pixels.orientation > 1 and (
        pixels.orientation < 5 or not sheet.size or pixels.width == pixels.height
    ):
        message = "EXIF turns the image; the boxes were taken as drawn upright. See check --draw."
        sheet.report.add("warning", "orientation assumed", message, sheet.image or "")


def _same_shape(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    """Whether one size is the other, scaled and then rounded."""
    slack = max(*first, *second)
    return math.isclose(first[0] * second[1], first[1] * second[0], abs_tol=slack)


def _turn(boxes: np.ndarray, pixels: Pixels) -> None:
    """From stored to upright pixels, for EXIF orientations 5 to 8."""
    boxes[:] = boxes[:, [1, 0, 3, 2]]
    if pixels.orientation in (6, 7):
        boxes[:, [0, 2]] = pixels.width - boxes[:, [2, 0]]
    if pixels.orientation in (7, 8):
        boxes[:, [1, 3]] = pixels.height - boxes[:, [3, 1]]


def _sizes(sheet: Sheet, real: tuple[float, float]) -> str:
    declared = "{:g} x {:g}".format(*sheet.size or real)
    image = sheet.report.short(sheet.image or "")
    return f"the labels are for an image of {declared}, but {image} is {real[0]} x {real[1]}"
