from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.proposals.appearance import histograms, pixel_bins
from rcnn.pipeline.proposals.grouping import group
from rcnn.pipeline.proposals.segmentation import pixel_graph, segment


def hierarchy(planes, similarity, k=1, min_size=1):
    segments = segment(pixel_graph(planes), k, min_size)
    return segments, group(segments, histograms(pixel_bins(planes), segments), similarity)


def box_of(mask):
    y, x = np.nonzero(mask)
    return [x.min(), y.min(), x.max() + 1, y.max() + 1]


def touch(a, b):
    return any((p[1:] & q[:-1] | p[:-1] & q[1:]).any() for p, q in [(a, b), (a.T, b.T)])


def slow_similarity(a, b, bins, letters):
    """The paper's equations, from the two regions' pixels."""
    first, second = (
        np.array([np.bincount(row[mask.ravel()], minlength=32) for row in bins]) / (3 * mask.sum())
        for mask in (a, b)
    )
    common = np.minimum(first, second).sum(axis=1)
    x1, y1, x2, y2 = box_of(a | b)
    terms = {
        "C": common[:3].sum(),
        "T": common[3:].sum(),
        "S": 1 - (a | b).mean(),
        "F": 1 - ((x2 - x1) * (y2 - y1) - (a | b).sum()) / a.size,
    }
    return sum(terms[letter] for letter in letters)


@pytest.mark.parametrize(("similarity", "first_merge"), [("C", [0, 0, 7, 2]), ("S", [5, 0, 8, 2])])
def test_the_middle_stripe_joins_the_similar_or_the_small_one(similarity, first_merge):
    stripes = [(200, 0, 0)] * 5 + [(200, 0, 90)] * 2 + [(0, 200, 200)]
    planes = np.array([stripes] * 2, np.uint8).transpose(2, 0, 1).copy()
    _, tree = hierarchy(planes, similarity)
    assert tree.boxes[3:].tolist() == [first_merge, [0, 0, 8, 2]]


def test_one_segment_is_its_own_hierarchy():
    _, tree = hierarchy(np.zeros((3, 2, 3), np.uint8), "CTSF")
    assert (tree.boxes.tolist(), tree.parents.tolist()) == ([[0, 0, 3, 2]], [0])


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(2, 12)),
    similarity=st.sampled_from(["CTSF", "TSF", "SF", "C", "T", "S", "F"]),
    seed=st.integers(0, 999),
)
def test_every_merge_is_of_the_most_similar_neighbours(shape, similarity, seed):
    planes = np.random.default_rng(seed).integers(40, size=(3, *shape), dtype=np.uint8)
    segments, tree = hierarchy(planes, similarity, k=10, min_size=3)
    n, bins = len(segments.sizes), pixel_bins(planes)
    masks = {label: segments.labels == label for label in range(n)}
    for new in range(n, 2 * n - 1):
        scores = {
            (a, b): slow_similarity(masks[a], masks[b], bins, similarity)
            for a, b in combinations(masks, 2)
            if touch(masks[a], masks[b])
        }
        a, b = np.flatnonzero(tree.parents[:new] == new)
        assert scores[a, b] == pytest.approx(max(scores.values()), abs=0.003)  # shares are rounded
        masks[new] = masks.pop(a) | masks.pop(b)
        assert (tree.boxes[new].tolist(), tree.sizes[new]) == (box_of(masks[new]), masks[new].sum())
    assert tree.sizes[-1] == planes[0].size
