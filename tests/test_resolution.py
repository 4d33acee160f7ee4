import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.detection.rules import allowance
from rcnn.pipeline.resolution import MARGIN, MAX_CELLS, MAX_WHOLE, TILE, Resolution


@pytest.mark.parametrize(
    ("size", "grid"), [((500, 375), [27, 36]), ((375, 500), [36, 27]), ((9000, 1), [1, 972])]
)
def test_the_grid_keeps_the_proportions(size, grid):
    assert list(Resolution(patches=972).grid(*size)) == [(1, cells) for cells in grid]


def test_a_small_image_keeps_its_cells_and_a_large_one_gets_more():
    resolution = Resolution(patches=972, cell_pixels=20)
    assert resolution.cells(320, 240) == 972
    assert resolution.grid(3840, 2880) == ((5, 32), (7, 31))


@given(st.integers(1, 16_000), st.integers(1, 16_000), st.floats(2, 100))
def test_tiles_give_every_cell_once_and_away_from_their_edges(width, height, cell_pixels):
    resolution = Resolution(patches=972, cell_pixels=cell_pixels)
    grid = resolution.grid(width, height)
    assert 0.7 * 972 < resolution.cells(width, height) < 1.05 * MAX_CELLS
    assert grid[0].length * grid[1].length < 1.05 * MAX_WHOLE
    for axis in grid:
        taken = [start + np.arange(axis.length)[own] for start, own in axis.spans()]
        assert np.concatenate(taken).tolist() == list(range(axis.cells))
        assert axis.tiles == 1 or axis.length <= TILE
        assert all(own.start == MARGIN for start, own in axis.spans() if start)


def test_only_a_larger_image_of_a_tiled_model_gets_more_regions():
    assert [allowance(64, 10_000, side, side) for side in (50, 100, 200)] == [64, 64, 256]
    assert allowance(64, None, 4000, 3000) == 64
