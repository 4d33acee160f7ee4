"""Pillow's and OpenCV's resizing of (height, width, 3) uint8 images, down to their rounding.

ONNX's own Resize rounds otherwise, and a grey level here and there changes which boxes survive.
"""

from collections.abc import Callable

import numpy as np

from rcnn.pipeline.exporting.graph import Array
from rcnn.pipeline.networks.backbone import REDUCING_GAP

PILLOW_UNIT = 2**22  # of its whole-number weights
OPENCV_UNIT = 2**11


def like_pillow(image: Array, width: Array, height: Array) -> Array:
    """`Backbone.resize`: whole blocks are averaged where it shrinks much, then it is bicubic.

    The averages are Pillow 13.0's; 13.1 rounds them otherwise, by up to a grey level.
    """
    graph, sides = image.graph, image.shape[:2]
    factors = np.maximum(sides // (REDUCING_GAP * graph.lift([height, width])), 1)
    small = graph.branch(factors.max(0) > 1, lambda: _reduced(image, factors), lambda: image)
    spans = (sides / factors).astype(np.float32).astype(float)

    def down(pixels: Array) -> Array:
        return _bicubic(pixels, spans[0], height)

    def across(pixels: Array) -> Array:
        return _turned(_bicubic(_turned(pixels), spans[1], width))

    # Each pass is rounded, so their order counts. This is Pillow 13's, found by trying sizes.
    down_first = small.shape[0] - height > 2 * np.maximum(small.shape[1] - width, 0)
    return graph.branch(down_first, lambda: across(down(small)), lambda: down(across(small)))


def like_opencv(image: Array, width: Array, height: Array) -> Array:
    """`papers.resizing.resize`."""
    skips = 2 * width < image.shape[1]

    def by_area() -> Array:
        return np.rint(_area(_turned(_area(_turned(image), width)), height)).astype(np.uint8)

    def bilinear() -> Array:
        first, second = _linear(_turned(image), width, skips)
        first, second = _linear(_turned((first + second) // 16), height, skips)
        return ((first // 2**16 + second // 2**16 + 2) // 4).astype(np.uint8)

    return image.graph.branch(skips & (height <= image.shape[0]), by_area, bilinear)


def _turned(image: Array) -> Array:
    return image.transpose(1, 0, 2)


def _rows(image: Array, rows: Array, weights: Array) -> Array:
    """Some rows, each times its weight; past an edge, the edge's."""
    return image[rows.clip(0, image.shape[0] - 1)].astype(weights.dtype) * weights[:, None, None]


def _filtered(image: Array, first: Array, taps: Array, weigh: Callable[[Array], Array]) -> Array:
    """Row i is a weighted sum of `taps` rows from `first[i]` on.

    `weigh` takes all their numbers, shape (taps, rows).
    """
    rows = first + image.graph.arange(taps)[:, None]
    weights = weigh(rows)

    def add(tap: Array, total: Array) -> list[Array]:
        return [total + _rows(image, rows[tap + 1], weights[tap + 1])]

    return image.graph.loop(taps - 1, add, _rows(image, rows[0], weights[0]))[0]


def _reduced(image: Array, factors: Array) -> Array:
    def summed(pixels: Array, factor: Array) -> tuple[Array, Array]:
        length = pixels.shape[0]
        first = image.graph.arange((length + factor - 1) // factor) * factor
        sums = _filtered(pixels, first, factor, lambda rows: (rows < length).astype(np.int32))
        return _turned(sums), np.minimum(length - first, factor)

    sums, heights = summed(image, factors[0])
    sums, widths = summed(sums, factors[1])
    counts = (heights[:, None] * widths)[:, :, None]
    reciprocals = (2**24 / counts.astype(np.float32)).astype(int)
    return ((sums + counts // 2) * reciprocals // 2**24).astype(np.uint8)


def _bicubic(image: Array, span: Array, count: Array) -> Array:
    """The first `span` rows as `count` rows, by Keys's kernel, widened where it shrinks."""
    step = span / count
    spread, centres = np.maximum(step, 1), (image.graph.arange(count) + 0.5) * step
    first = np.maximum((centres - 2 * spread + 0.5).astype(int), 0)
    end = np.minimum((centres + 2 * spread + 0.5).astype(int), image.shape[0])

    def weigh(rows: Array) -> Array:
        x = abs((rows - centres + 0.5) / spread)
        near, far = (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5
        weights = np.where(x < 1, near, far) * ((x < 2) & (rows < end))
        return np.rint(weights / weights.sum(0) * PILLOW_UNIT).astype(np.int32)

    sums = _filtered(image, first, (end - first).max(0), weigh)
    return ((sums + PILLOW_UNIT // 2) // PILLOW_UNIT).clip(0, 255).astype(np.uint8)


def _area(image: Array, count: Array) -> Array:
    step = image.shape[0] / count
    starts = image.graph.arange(count) * step

    def weigh(rows: Array) -> Array:
        covered = np.minimum(rows + 1, starts + step) - np.maximum(rows, starts)
        return (np.maximum(covered, 0) / step).astype(np.float32)

    return _filtered(image, starts.astype(int), np.ceil(step).astype(int) + 1, weigh)


def _linear(image: Array, count: Array, by_area: Array) -> tuple[Array, Array]:
    """Each new row's two terms. `by_area` is what INTER_AREA does unless both sides shrink."""
    zoom, index = count / image.shape[0], image.graph.arange(count)
    places = ((index + 0.5) * (1 / zoom) - 0.5).astype(np.float32)
    first = np.floor(np.where(by_area, index * (1 / zoom), places))
    overhang = np.maximum(index + 1 - (first + 1) * zoom, 0).astype(np.float32)
    share = np.where(by_area, overhang - np.floor(overhang), places - first)
    weight, rows = np.rint(share * OPENCV_UNIT).astype(np.int32), first.astype(int)
    return _rows(image, rows, OPENCV_UNIT - weight), _rows(image, rows + 1, weight)
