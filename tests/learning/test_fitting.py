import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.learning import fitting
from rcnn.pipeline.learning.course import plan_course, schedule
from rcnn.pipeline.learning.examples import Example
from rcnn.pipeline.learning.warming import Start
from rcnn.pipeline.learning.windows import draw_trim, draw_window, objects_within
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings.frugal import Finetune
from tests.learning.regions import objects


def needed(image_side, *kinds):
    """Each kind is a class: its objects' side, and their number."""
    sides, labels = (
        np.repeat(v, [n for _, n in kinds]) for v in ([s for s, _ in kinds], range(len(kinds)))
    )
    split = Split(["a", "b"], {"x": objects(np.outer(sides, [0, 0, 1, 1]), labels.tolist())})
    found = fitting.needed_resolution(split, [ImageRecord("x", "", image_side, image_side)])
    return found.cell_pixels or found.patches


@pytest.mark.parametrize(
    ("side", "kinds", "expected"),
    [
        (4000, [(400, 50)], 972),
        (4000, [(290, 50)], 1375),  # 2.3 cells of 128 pixels, but 2.7 of 108
        (4000, [(38, 50)], 14),
        (4000, [(400, 5000), (38, 30)], 14),  # a rare class counts as much as a common one
        (4000, [(400, 50), (3, 1)], 972),  # one stray box does not
        (4000, [(4, 50)], 7),  # an image is never more than doubled
        (200, [(4, 50)], 972),  # and this one is doubled already
    ],
)
def test_the_resolution_follows_the_small_objects(side, kinds, expected):
    assert needed(side, *kinds) == expected


def test_a_fitted_value_is_printed_with_its_reason_unless_overridden(capsys):
    fitted = fitting.fit_max_detections(Split(["a"], {"x": objects([0, 0, 1, 1] * 40, [0] * 40)}))
    assert [fitting.choose("key", setting, fitted) for setting in (7, None)] == [7, None]
    assert not capsys.readouterr().out
    assert fitting.choose("key", "auto", fitted) == 160
    assert (
        capsys.readouterr().out == "key is 160: 99% of the training images have up to 40 objects.\n"
    )


@given(st.integers(1, 64), st.integers(1, 64), st.integers(0, 999))
def test_windows_lie_in_the_map_and_often_hold_a_whole_object(rows, columns, seed):
    random = np.random.default_rng(seed)
    found = objects(
        np.sort(random.integers(0, (columns, rows), (2, 2)), axis=0) + np.array([[0], [1]]), [0]
    )
    windows = np.array([draw_window(rows, columns, found, random) for _ in range(40)])
    assert (windows >= 0).all() and (windows[:, 2:] <= (columns, rows)).all()
    holds = (windows[:, :2] <= found.boxes[:, :2]) & (windows[:, 2:] >= found.boxes[:, 2:])
    assert holds.all(axis=1).sum() >= 8


def test_an_object_mostly_outside_a_window_is_ignored():
    found = objects([[12, 22, 14, 24], [9, 22, 13, 24], [7, 22, 11, 24], [0, 0, 5, 5]], [0] * 4)
    inside = objects_within(found, np.array([10, 20, 42, 52]))
    assert inside.boxes.tolist() == [[2, 2, 4, 4], [0, 2, 3, 4], [0, 2, 1, 4]]
    assert inside.difficult.tolist() == [False, False, True]


def test_the_steps_follow_the_images_the_boxes_and_the_quality():
    cases = [(4, 9), (100, 300), (100, 9600), (10_000, 300)]
    steps = [fitting.fit_steps(*case, "balanced").value for case in cases]
    assert steps == [250, 400, 450, 5000]
    assert fitting.fit_steps(100, 300, "best").value == 1000


@pytest.mark.parametrize(
    ("counts", "views", "expected", "reason"),
    [
        ([1, 2, 3], 1, 64, "each image or tile"),
        ([1, 2, 3], 50, 3200, "each image or tile"),
        ([1] * 20 + [40], 1, 160, "up to 40 objects"),
        ([10, 20], 1, 180, "15.0 objects on average"),
        ([2000], 50, 10_000, "on average"),
    ],
)
def test_the_rpn_boxes_follow_the_size_and_the_crowding(counts, views, expected, reason):
    found = {str(i): objects([[0, 0, 1, 1]] * n, [0] * n) for i, n in enumerate(counts)}
    fitted = fitting.fit_rpn_boxes(Split(["a"], found), views)
    assert fitted.value == expected
    assert reason in fitted.reason


def test_going_on_has_the_dropout_of_the_usual_steps():
    examples = [Example("", str(i), objects([0, 0, 1, 1], [0])) for i in range(400)]
    start = Start({}, [], np.arange(400) == 7, np.zeros((0, 2)))
    anew, warm = (plan_course(examples, [972] * 400, Finetune(), "fast", s) for s in (None, start))
    assert (anew.steps, warm.steps) == (450, 47)
    assert warm.rate < anew.rate
    assert warm.channel_dropout == anew.channel_dropout == pytest.approx(0.2 * 2 / 6.5)


def test_crowded_views_are_shown_more_often_and_none_is_left_out():
    views, boxes = np.array([1, 1, 1, 1, 3]), np.array([0, 1, 4, 500, 3])
    shares = np.array([1, 1, 4**0.8, 12**0.8, 3])
    shown = np.bincount(schedule(views, boxes, 100))
    np.testing.assert_allclose(shown, views + 93 * shares / shares.sum(), atol=1)
    crowded = np.array([20, 20, 0] * 50)
    assert np.bincount(schedule(np.ones(150, int), crowded, 300), minlength=150).min() == 1
    assert len(schedule(views, boxes, 10**9)) == 16 * 7


@given(st.integers(1, 2048), st.integers(1, 2048))
def test_a_trim_lies_in_the_map_and_keeps_four_fifths_of_each_side(rows, columns):
    start, end = draw_trim(rows, columns, np.random.default_rng(rows)).reshape(2, 2)
    assert (start >= 0).all() and (end <= [columns, rows]).all()
    assert (end - start > 0.8 * np.array([columns, rows])).all()


def test_trims_of_similar_maps_have_one_shape_and_reach_every_border():
    random = np.random.default_rng(0)
    trims = np.array([draw_trim(*size, random) for size in [(27, 36), (26, 37), (25, 39)] * 30])
    assert (trims[:, 2:] - trims[:, :2] == [36, 24]).all()
    assert trims[:, :2].min(axis=0).tolist() == [0, 0]
    assert trims[:, 2:].max(axis=0).tolist() == [39, 27]


def test_a_huge_object_gets_a_bounded_window_and_seldom():
    random, found = np.random.default_rng(0), objects([20, 20, 280, 280], [0])
    windows = np.array([draw_window(300, 300, found, random) for _ in range(400)])
    sides = windows[:, 2] - windows[:, 0]
    assert set(sides) == {32, 128}
    assert (sides == 128).mean() == pytest.approx(1 / 8, abs=0.05)


def test_with_tiles_a_small_image_keeps_the_scale_of_a_large_one():
    needed = Resolution(patches=972, cell_pixels=14)
    assert fitting.fit_patches(needed, "balanced", None).value == 972
    patches = fitting.fit_patches(needed, "balanced", 14).value
    assert Resolution(patches=patches, cell_pixels=14).cells(224, 224) == 16 * 16
