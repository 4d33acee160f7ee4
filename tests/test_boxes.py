import numpy as np
import pytest
import torch
from torchvision.ops import box_area, box_iou, clip_boxes_to_image

from rcnn.pipeline.boxes import area, clip, decode, encode, pairwise_iou, scale

NONE = np.zeros((0, 4), np.float32)


def random_boxes(seed, count=50):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-20, 100, (count, 2))
    return np.hstack([corners, corners + rng.uniform(2, 80, (count, 2))])


def test_the_top_left_pixel_has_area_1():
    assert area(np.array([[0, 0, 1, 1], [2, 3, 7, 5]])).tolist() == [1, 10]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ([0, 0, 4, 2], 1),
        ([2, 0, 6, 2], 1 / 3),
        ([1, 0, 2, 2], 1 / 4),
        ([4, 0, 8, 2], 0),  # they only touch
        ([5, 3, 9, 9], 0),  # apart on both axes
    ],
)
def test_iou(other, expected):
    assert pairwise_iou(np.array([[0, 0, 4, 2]]), np.array([other])).tolist() == [[expected]]


def test_iou_of_boxes_without_area_is_0():
    point = np.ones((1, 4))
    assert pairwise_iou(point, point).tolist() == [[0]]


def test_equals_torchvision():
    first, second = random_boxes(0), random_boxes(1, count=30)
    a, b = torch.from_numpy(first), torch.from_numpy(second)
    np.testing.assert_allclose(area(first), box_area(a).numpy())
    np.testing.assert_allclose(pairwise_iou(first, second), box_iou(a, b).numpy())
    np.testing.assert_array_equal(clip(first, 90, 60), clip_boxes_to_image(a, (60, 90)).numpy())


def test_scale_takes_x_then_y():
    assert scale(np.array([[1.0, 2, 3, 4]]), 2, 0.5).tolist() == [[2, 1, 6, 2]]


def test_offsets_are_shifts_in_region_sizes_and_log_ratios():
    offsets = encode(np.array([[0.0, 0, 10, 20]]), np.array([[0.0, 10, 20, 20]]))
    np.testing.assert_allclose(offsets, [[0.5, 0.25, np.log(2), np.log(0.5)]])


def test_decode_undoes_encode():
    regions, targets = random_boxes(2), random_boxes(3)
    np.testing.assert_allclose(decode(regions, encode(regions, targets)), targets)


def test_decode_limits_growth():
    grown = decode(np.array([[-8.0, -8, 8, 8]]), np.array([[0, 0, 1e6, 1e6]]))
    np.testing.assert_allclose(grown, [[-500, -500, 500, 500]])


def test_no_boxes_in_gives_no_boxes_out_of_the_same_type():
    assert area(NONE).shape == (0,)
    assert pairwise_iou(NONE, random_boxes(0)).shape == (0, 50)
    assert pairwise_iou(random_boxes(0), NONE).shape == (50, 0)
    for result in (clip(NONE, 4, 3), scale(NONE, 2, 2), encode(NONE, NONE), decode(NONE, NONE)):
        assert (result.shape, result.dtype) == ((0, 4), np.float32)
