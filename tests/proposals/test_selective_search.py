import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_sample_image

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.proposals.modes import MODES
from rcnn.pipeline.proposals.selective_search import selective_search

OBJECTS = np.array([[10, 5, 40, 25], [70, 20, 90, 55]])


def drawn(zoom=1):
    image = np.full((60 * zoom, 100 * zoom, 3), (90, 120, 90), np.uint8)
    for (x1, y1, x2, y2), colour in zip(
        OBJECTS * zoom, [(220, 30, 30), (20, 20, 230)], strict=True
    ):
        image[y1:y2, x1:x2] = colour
    return image


def check_contract(boxes, height, width):
    assert boxes.dtype == np.float32
    assert len(np.unique(boxes, axis=0)) == len(boxes) > 0
    assert (boxes == boxes.round()).all()
    assert (boxes[:, :2] >= 0).all()
    assert (boxes[:, :2] < boxes[:, 2:]).all()
    assert (boxes[:, 2:] <= (width, height)).all()


@pytest.fixture(scope="module")
def photograph():
    return load_sample_image("china.jpg")


@pytest.mark.parametrize("mode", MODES)
def test_drawn_rectangles_come_first_and_exactly(mode):
    assert sorted(selective_search(drawn(), mode=mode)[:2].tolist()) == OBJECTS.tolist()


def test_a_large_image_gets_boxes_in_its_own_pixels():
    boxes = selective_search(drawn(zoom=40), max_boxes=5)
    check_contract(boxes, 2400, 4000)
    assert pairwise_iou(OBJECTS * 40, boxes).max(axis=1).min() > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (4, 1), (30, 50), (2, 200_000), (200_000, 1)])
def test_a_flat_image_is_one_box(shape):
    boxes = selective_search(np.full((*shape, 3), 77, np.uint8))
    assert boxes.tolist() == [[0, 0, shape[1], shape[0]]]


@pytest.mark.parametrize("shape", [(20, 9000), (9000, 20), (300, 400)])
def test_noise_of_any_shape(shape):
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    check_contract(selective_search(image), *shape)


@given(
    shape=st.tuples(st.integers(1, 50), st.integers(1, 70)),
    mode=st.sampled_from(list(MODES)),
    limit=st.integers(1, 40),
    seed=st.integers(0, 999),
)
def test_boxes_are_valid_and_a_limit_gives_a_prefix(shape, mode, limit, seed):
    image = np.random.default_rng(seed).integers(256, size=(*shape, 3), dtype=np.uint8)
    boxes = selective_search(image, mode=mode, seed=seed)
    check_contract(boxes, *shape)
    first = selective_search(image, mode=mode, seed=seed, max_boxes=limit)
    np.testing.assert_array_equal(first, boxes[:limit])


def test_only_the_pixels_and_the_seed_matter(photograph):
    boxes = selective_search(photograph)
    layouts = [photograph, np.asfortranarray(photograph), photograph[::-1].copy()[::-1]] * 2
    for again in thread_map(selective_search, layouts, workers=3):
        np.testing.assert_array_equal(again, boxes)
    assert not np.array_equal(selective_search(photograph, seed=1)[:100], boxes[:100])


def test_slower_modes_find_more(photograph):
    counts = [len(selective_search(photograph, mode=mode, max_boxes=10**6)) for mode in MODES]
    assert 100 < counts[0] < counts[1] < counts[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros((4, 5), np.uint8)}, r"found uint8 of shape \(4, 5\)"),
        ({"image": np.zeros((4, 5, 4), np.uint8)}, "must be uint8 RGB"),
        ({"image": np.zeros((4, 5, 3))}, "found float64"),
        ({"image": np.zeros((0, 5, 3), np.uint8)}, "at least one pixel"),
        ({"mode": "quick"}, "one of single, fast, quality; found 'quick'"),
        ({"max_boxes": 0}, "max_boxes must be 1 or more"),
        ({"seed": -1}, "seed must be 0 or more"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        selective_search(**{"image": drawn(), **arguments})
