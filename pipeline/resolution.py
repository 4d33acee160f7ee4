"""How many cells an image's map has, and the tiles in which the backbone computes a large one."""

import math
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

CELL = 14  # pixels along a cell's side, as the backbone sees it
MIN_PATCHES = 16
Patches = Annotated[int, Field(ge=MIN_PATCHES, le=8192)]
CellPixels = Annotated[float, Field(ge=2, le=1000)]

MAX_WHOLE = 2048  # cells that go through the backbone, or a training step, in one piece
MAX_CELLS = 2**17  # a larger image gets larger cells
TILE = 32  # cells along a tile's side, at most
MARGIN = 2  # cells at a tile's inner edges that only give their neighbours context


class Axis(NamedTuple):
    """One side of a map: tiles of equal length, each overlapping the next by two margins."""

    tiles: int
    length: int

    @property
    def stride(self) -> int:
        return self.length - 2 * MARGIN

    @property
    def cells(self) -> int:
        return self.length + (self.tiles - 1) * self.stride

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Each tile's first cell, and those of its own cells that the map takes."""
        for index in range(self.tiles):
            is_last = index == self.tiles - 1
            yield (
                index * self.stride,
                slice(MARGIN * (index > 0), self.length - MARGIN * (not is_last)),
            )


class Resolution(BaseModel):
    """At least `patches` cells an image, and more where a cell would be over `cell_pixels` wide."""

    patches: Patches
    cell_pixels: CellPixels | None = None

    def grid(self, width: int, height: int) -> tuple[Axis, Axis]:
        """The rows and the columns, which keep the image's proportions."""
        needed = width * height / self.cell_pixels**2 if self.cell_pixels else 0
        cells = min(max(self.patches, needed), MAX_CELLS)
        short = max(1, round(math.sqrt(cells * min(width, height) / max(width, height))))
        first, second = (
            _tiled(side) if cells > MAX_WHOLE else Axis(1, side)
            for side in (short, round(cells / short))
        )
        return (first, second) if width >= height else (second, first)

    def cells(self, width: int, height: int) -> int:
        return math.prod(axis.cells for axis in self.grid(width, height))


def views(cells: int) -> int:
    """The number of images that a map counts as in training."""
    return round(cells / TILE**2) if cells > MAX_WHOLE else 1


def _tiled(cells: int) -> Axis:
    tiles = max(1, math.ceil((cells - 2 * MARGIN) / (TILE - 2 * MARGIN)))
    return Axis(tiles, round((cells - 2 * MARGIN) / tiles) + 2 * MARGIN)
