from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.voc import class_curves
from tests.evaluation.scenes import cats, found, objects, random_scene, square

A, B, MISS = square(0), square(1), square(50)
WIDE = [0, 0, 100, 100]


@pytest.mark.parametrize(
    ("truth", "boxes", "expected"),
    [
        pytest.param(cats([A, B]), [A, MISS, B], (1 + 2 / 3) / 2, id="hit, miss, hit"),
        pytest.param(cats([A, B]), [MISS, A, B], 2 / 3, id="later precision carries back"),
        pytest.param(cats([A, B]), [A, A, B], (1 + 2 / 3) / 2, id="a repeat is wrong"),
        pytest.param(cats([A]), [[0, 0, 5, 10]], 1, id="IoU of exactly a half"),
        pytest.param(cats([A]), [[0, 0, 4.99, 10]], 0, id="just under a half"),
        pytest.param(cats([A, [1, 0, 11, 10]]), [A, A], 0.5, id="no second choice"),
        pytest.param(cats([A, B], difficult=[1, 0]), [A, A, B], 1, id="difficult, found twice"),
        pytest.param(cats([A, B], difficult=[1, 0]), [B], 1, id="difficult, missed"),
        pytest.param(cats([A, A], difficult=[1, 0]), [A], 0, id="equal IoU goes to the first"),
        pytest.param(cats([WIDE, MISS], difficult=[1, 0]), [A, MISS], 0.5, id="in a difficult"),
        pytest.param(cats([WIDE, MISS], crowd=[1, 0]), [A, B, MISS], 1, id="in a crowd"),
        pytest.param(cats([WIDE, A], crowd=[1, 0]), [A], 1, id="an object in a crowd counts"),
        pytest.param(cats([WIDE, A], crowd=[1, 0]), [[96, 0, 106, 9], A], 0.5, id="by a crowd"),
        pytest.param(cats([A]), [[3, 3, 3, 3], A], 0.5, id="a detection with no area"),
    ],
)
def test_matching_rules(truth, boxes, expected):
    assert class_curves(truth, {"a": found(boxes)})["cat"].area() == pytest.approx(expected)


@pytest.mark.parametrize("hits", range(11))
def test_every_recall_step_is_reached_exactly(hits):
    boxes = [square(i) for i in range(10)]
    curve = class_curves(cats(boxes), {"a": found(boxes[:hits])})["cat"]
    assert curve.eleven_point() == pytest.approx((hits + 1) / 11 if hits else 0)


def test_ties_follow_the_order_of_the_labelled_images():
    truth = Split(["cat"], {"b": objects([]), "a": objects([A])})
    tied = {"a": found([A], [0.5]), "b": found([A], [0.5])}
    assert class_curves(truth, tied)["cat"].area() == 0.5


def one_by_one(truth, detections, name):
    """Both forms of AP, from the devkit's rules applied to a detection at a time."""
    label = truth.classes.index(name)
    targets = {image: each[each.labels == label] for image, each in truth.objects.items()}
    total = sum(int((~each.difficult).sum()) for each in targets.values())
    rows = [row for image, each in detections.items() for row in each.records(image)]
    claimed, points = set(), []
    for row in sorted((row for row in rows if row["label"] == name), key=lambda r: -r["score"]):
        each = targets[row["image"]]
        overlaps = pairwise_iou(np.array([row["box"]]), each.boxes.astype(float))[0]
        if overlaps.max(initial=0) >= 0.5:
            if each.difficult[overlaps.argmax()]:
                continue
            claimed.add((row["image"], overlaps.argmax()))
        points.append((Fraction(len(claimed), total), len(claimed) / (len(points) + 1)))

    def mean_precision(recalls):
        return np.mean([max((p for r, p in points if r >= t), default=0) for t in recalls])

    return (
        mean_precision(Fraction(k + 1, total) for k in range(total)),
        mean_precision(Fraction(k, 10) for k in range(11)),
    )


@given(st.integers(0, 10_000))
def test_equals_a_plain_loop(seed):
    truth, detections = random_scene(seed, difficult=0.2)
    for name, curve in class_curves(truth, detections).items():
        expected = one_by_one(truth, detections, name)
        assert (curve.area(), curve.eleven_point()) == pytest.approx(expected)
