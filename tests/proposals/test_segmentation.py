import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.proposals.segmentation import pixel_graph, segment


def slow_labels(planes, k, min_size):
    """The paper's algorithm on an image of labels, with no union-find and no counting sort."""
    _, height, width = planes.shape
    edges = [
        (
            round(4 * math.dist(planes[:, y, x].tolist(), planes[:, v, u].tolist())) / 4,
            (y, x),
            (v, u),
        )
        for y, x in np.ndindex(height, width)
        for v, u in [(y, x + 1), (y + 1, x)]
        if v < height and u < width
    ]
    edges.sort()
    labels = np.arange(height * width).reshape(height, width)
    heaviest = np.zeros(height * width)
    for tidying in False, True:
        for weight, p, q in edges:
            a, b = sorted((labels[p], labels[q]))
            sizes = np.array([(labels == a).sum(), (labels == b).sum()])
            alike = (weight <= heaviest[[a, b]] + k / sizes).all()
            if a != b and (sizes.min() < min_size if tidying else alike):
                labels[labels == b], heaviest[a] = a, weight
    return np.unique(labels, return_inverse=True)[1].reshape(height, width)


def test_three_flat_areas_give_three_segments():
    planes = np.zeros((3, 6, 10), np.uint8)
    planes[0, :, 7:] = 200
    planes[1, 1:3, 2:5] = 200
    segments = segment(pixel_graph(planes), k=50, min_size=1)
    assert segments.boxes.tolist() == [[0, 0, 7, 6], [7, 0, 10, 6], [2, 1, 5, 3]]
    assert segments.sizes.tolist() == [36, 18, 6]
    assert segments.neighbours.tolist() == [[0, 1], [0, 2]]
    assert segment(pixel_graph(planes), k=50, min_size=6).sizes.tolist() == [36, 18, 6]
    assert segment(pixel_graph(planes), k=50, min_size=7).sizes.tolist() == [42, 18]


def test_an_edge_that_weighs_exactly_the_limit_joins():
    graph = pixel_graph(np.array([[[0, 3]], [[0, 4]], [[0, 0]]], np.uint8))
    assert len(segment(graph, k=5, min_size=1).sizes) == 1
    assert len(segment(graph, k=4.9, min_size=1).sizes) == 2


def test_black_next_to_white_is_still_an_edge():
    planes = np.array([[[0], [255]]] * 3, np.uint8)
    assert segment(pixel_graph(planes), k=1, min_size=1).neighbours.tolist() == [[0, 1]]


@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 15)),
    contrast=st.sampled_from([2, 30, 256]),
    k=st.sampled_from([1, 20, 300]),
    min_size=st.integers(1, 8),
    seed=st.integers(0, 999),
)
def test_segments_equal_a_slow_reference(shape, contrast, k, min_size, seed):
    planes = np.random.default_rng(seed).integers(contrast, size=(3, *shape), dtype=np.uint8)
    segments = segment(pixel_graph(planes), k, min_size)
    labels = slow_labels(planes, k, min_size)
    np.testing.assert_array_equal(segments.labels, labels)

    places = [np.nonzero(labels == label) for label in range(labels.max() + 1)]
    assert segments.sizes.tolist() == [len(y) for y, _ in places]
    assert segments.boxes.tolist() == [[min(x), min(y), max(x) + 1, max(y) + 1] for y, x in places]
    touching = {
        (min(a, b), max(a, b))
        for grid in (labels, labels.T)
        for a, b in zip(grid[1:].flat, grid[:-1].flat, strict=True)
        if a != b
    }
    assert list(map(tuple, segments.neighbours)) == sorted(touching)
