import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.proposals import ranking

WHOLE = [0, 0, 200, 100]


def ranked(boxes, depths=None):
    boxes = np.array(boxes, np.float32)
    ones = np.ones(len(boxes))
    order = ranking.rank(
        boxes, ones if depths is None else depths, ones, max_boxes=999, floor=-1, seed=0
    )
    return boxes[order].tolist()


def test_a_box_that_several_hierarchies_found_leads_and_comes_once():
    common, rare = [10, 10, 40, 40], [100, 10, 130, 40]
    assert ranked([WHOLE, rare, common, common, common])[:2] == [common, rare]


def test_a_near_copy_waits_behind_a_new_place():
    common, near, rare = [10, 10, 50, 50], [10, 10, 50, 46], [100, 10, 130, 40]
    assert ranked([WHOLE, near, rare, rare, *[common] * 6])[:3] == [common, rare, near]


def test_a_lone_sliver_is_dropped_unless_nothing_else_is_there():
    square, sliver = [10, 10, 40, 40], [0, 0, 200, 1]
    assert sliver not in ranked([WHOLE, square, sliver])
    assert ranked([sliver]) == [sliver]


def test_too_many_candidates_lose_the_deepest():
    x, y = np.divmod(np.arange(ranking.MAX_CANDIDATES + 50), 200)
    boxes = np.stack([x, y, x + 1, y + 1], axis=1)
    depths = np.where(np.arange(len(boxes)) < 50, 1.01, 1)
    found = ranked(boxes, depths)
    assert len(found) == 999
    assert not any(box in found for box in boxes[:50].tolist())


@given(seed=st.integers(0, 999), n=st.integers(1, 120))
def test_the_order_equals_a_slow_reference(seed, n):
    generator = np.random.default_rng(seed)
    corners = generator.integers(0, 8, (n, 2))
    boxes = np.hstack([corners, corners + generator.integers(4, 24, (n, 2))]).astype(np.float32)
    boxes = boxes[np.argsort(boxes[:, 2] - boxes[:, 0], kind="stable")]  # as the chances are drawn
    depths, fills = generator.integers(1, 99, n), generator.random(n)
    excess = np.maximum(pairwise_iou(boxes, boxes) - ranking.ALIKE, 0)
    scores = (
        np.log(excess.sum(axis=1) / excess[0, 0])
        + ranking.DEPTH * np.log(depths)
        + ranking.ELONGATION * np.log(np.divide(*(boxes[:, 2:] - boxes[:, :2]).T)) ** 2
        + ranking.BORDER * (boxes == [0, 0, *boxes[:, 2:].max(axis=0)]).sum(axis=1)
        + ranking.FILL * fills
        + ranking.CHANCE * np.random.default_rng(seed).random(n)
    )
    costs = excess * (ranking.LINEAR + excess * ranking.SQUARE)
    costs[excess >= np.float32(ranking.SAME - ranking.ALIKE)] = np.inf
    left = scores
    for i in ranking.rank(boxes, depths, fills, max_boxes=n, floor=-0.5, seed=seed):
        assert left[i] > left.max() - 0.03  # votes and scores are rounded
        left = np.minimum(left, scores - costs[i])
    assert left.max() < -0.5 + 0.03
