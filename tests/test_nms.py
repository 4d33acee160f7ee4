import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.nms import nms, soft_nms, votes


def scene(seed, count):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 60, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(0, 40, (count, 2))]).astype(np.float32)
    return boxes, random.permutation(count).astype(np.float32), random.integers(0, 3, count)


@given(st.integers(0, 10**6), st.integers(0, 300), st.floats(0.05, 0.95))
def test_equals_torchvision(seed, count, iou):
    boxes, scores, groups = scene(seed, count)
    tensors = [torch.from_numpy(array) for array in (boxes, scores, groups)]
    assert nms(boxes, scores, iou).tolist() == torchvision.ops.nms(*tensors[:2], iou).tolist()
    expected = torchvision.ops.batched_nms(*tensors, iou).tolist()
    for limit in 7, 1000:
        kept, left = soft_nms(boxes, scores + 1, (iou, iou), groups, limit, 0)
        assert kept.tolist() == expected[:limit]
        assert (left == scores[kept] + 1).all()


def test_scores_fade_with_the_overlap():
    boxes = np.array([[0, 0, 10, height] for height in (10, 9, 5, 1)] + [[0, 0, 10, 10]])
    scores, groups = np.array([0.9, 0.8, 0.7, 0.4, 0.1]), np.array([0, 0, 0, 0, 1])
    kept, left = soft_nms(boxes, scores, (0.2, 0.8), groups, 9, 0.05)
    assert kept.tolist() == [0, 3, 2, 4]
    assert left == pytest.approx([0.9, 0.4, 0.35, 0.1])


@pytest.mark.parametrize(("iou", "kept"), [(0.5, [0, 1]), (0.49, [0])])
def test_an_overlap_equal_to_the_threshold_survives(iou, kept):
    boxes = np.array([[0, 0, 10, 10], [0, 0, 10, 5]], np.float32)
    assert nms(boxes, np.array([2, 1.0]), iou).tolist() == kept


def test_of_equal_scores_the_earlier_wins():
    assert nms(np.tile([0, 0, 4, 3.0], (3, 1)), np.ones(3), 0.5).tolist() == [0]


@given(st.integers(0, 10**6), st.integers(0, 300))
def test_votes_are_sums_over_torchvisions_ious(seed, count):
    boxes = scene(seed, count)[0]
    overlaps = torchvision.ops.box_iou(*2 * [torch.from_numpy(boxes)]).numpy()
    np.testing.assert_allclose(votes(boxes), (overlaps**8).sum(axis=1), rtol=1e-4)


def test_a_box_with_no_area_has_its_own_vote():
    assert votes(np.array([[1, 1, 1, 5], [1, 1, 1, 5], [0, 0, 9, 9]])).tolist() == [1, 1, 1]
