import numpy as np
import pytest

from rcnn.pipeline.proposals.appearance import colour_planes, histograms, pixel_bins
from rcnn.pipeline.proposals.segmentation import pixel_graph, segment


@pytest.mark.parametrize(
    ("space", "green", "black"),
    [
        ("hsv", [85, 255, 255], [0, 0, 0]),
        ("hue", [85, 85, 85], [0, 0, 0]),
        ("lab", [224, 42, 211], [0, 128, 128]),
        ("rgi", [150, 1, 253], [0, 85, 85]),
        ("opponent", [85, 0, 255], [0, 128, 128]),
    ],
)
def test_colour_spaces(space, green, black):
    planes = colour_planes(np.array([[[0, 255, 0], [0, 0, 0]]], np.uint8), space)
    assert planes.dtype == np.uint8
    assert planes[:, 0].T.tolist() == [green, black]


def texture_of_ramp(dx, dy):
    y, x = np.mgrid[-1:2, -1:2]
    return pixel_bins(np.stack([100 + dx * x + dy * y] * 3).astype(np.uint8))[3, 4]


def test_each_direction_and_strength_has_its_own_texture_bin():
    directions = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
    bins = [texture_of_ramp(s * dx, s * dy) for s in (1, 3, 8) for dx, dy in directions]
    assert sorted(bins) == list(range(8, 32))
    assert texture_of_ramp(0, 0) == 0
    assert texture_of_ramp(20, -3) == texture_of_ramp(20, 3)


def test_histograms_count_each_segments_pixels():
    planes = np.zeros((3, 2, 5), np.uint8)
    planes[1, :, 3:] = 255
    counts = histograms(pixel_bins(planes), segment(pixel_graph(planes), 1, 1)).reshape(2, 6, 32)
    assert counts.sum(axis=2).tolist() == [[6] * 6, [4] * 6]
    assert counts[:, :3].argmax(axis=2).tolist() == [[0, 0, 0], [0, 31, 0]]
    assert counts[:, 4, 0].tolist() == [4, 2]  # the columns beside the step are not smooth
