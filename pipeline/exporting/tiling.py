"""`pipeline.resolution` in a graph, and a large map made tile by tile."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rcnn.pipeline.exporting.graph import Array
from rcnn.pipeline.resolution import MARGIN, MAX_CELLS, MAX_WHOLE, TILE, Axis, Resolution


class Grid(NamedTuple):
    rows: Axis
    columns: Axis


def grid(resolution: Resolution, width: Array, height: Array) -> Grid:
    """`Resolution.grid`, with values in the axes' fields."""
    side = resolution.cell_pixels
    needed = width * height / side**2 if side else width.graph.lift(0.0)
    cells = needed.clip(resolution.patches, MAX_CELLS)
    short = np.rint(np.sqrt(cells * np.minimum(width, height) / np.maximum(width, height)))
    short = np.maximum(short, 1)
    long = np.rint(cells / short)

    def axis(count: Array) -> Axis:
        inner = count - 2 * MARGIN
        tiles = np.where(cells > MAX_WHOLE, np.maximum(np.ceil(inner / (TILE - 2 * MARGIN)), 1), 1)
        fields: list[Array] = [tiles, np.rint(inner / tiles) + 2 * MARGIN]
        return Axis(*(field.astype(int) for field in fields))

    is_wide = width >= height
    return Grid(axis(np.where(is_wide, short, long)), axis(np.where(is_wide, long, short)))


def by_tiles(pixels: Array, layout: Grid, tap: Callable[[Array], Array]) -> Array:
    """The joined map, (rows, columns, channels), of pixels (rows, side, columns, side, 3).

    `tap` makes one tile's map from its pixels, in those same forms.
    """
    graph, (rows, columns) = pixels.graph, layout

    def run(index: Array) -> list[Array]:
        y, x = index // columns.tiles * rows.stride, index % columns.tiles * columns.stride
        return [tap(pixels[y : y + rows.length, :, x : x + columns.length])]

    def sources(axis: Axis) -> tuple[Array, Array]:
        """`Axis.spans` from the other side: each cell's tile, and its place in that."""
        cells = graph.arange(axis.cells)
        tiles = np.maximum(cells - MARGIN, 0) // np.maximum(axis.stride, 1)
        tiles = np.minimum(tiles, axis.tiles - 1)
        return tiles, cells - tiles * axis.stride

    (maps,) = graph.loop(rows.tiles * columns.tiles, run)
    (down, y), (across, x) = sources(rows), sources(columns)
    tiles = down[:, None] * columns.tiles + across
    return maps.reshape(-1, maps.shape[-1])[(tiles * rows.length + y[:, None]) * columns.length + x]
