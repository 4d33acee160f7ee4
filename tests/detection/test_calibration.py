import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.data.setting_aside import MIN_LEFT, set_aside
from rcnn.pipeline.detection.calibration import sigmoid
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.operating import operating_points
from rcnn.pipeline.learning.calibrating import fit_calibration
from tests.learning.regions import objects

BOX = [0, 0, 10, 10]


def scene(logits, hits, labels):
    """An image for each detection, which holds its object if it is a hit."""
    truth, found = {}, {}
    for i, (logit, hit, label) in enumerate(zip(logits, hits, labels, strict=True)):
        truth[str(i)] = objects(BOX, [label])[: int(hit)]
        found[str(i)] = Detections(
            np.array([BOX]), sigmoid(np.array([logit])), np.array(["ab"[label]])
        )
    return Split(["a", "b"], truth), found


def test_with_much_data_it_equals_logistic_regression_and_finds_the_best_f1():
    random = np.random.default_rng(0)
    logits, labels = random.normal(0, 1.5, 6000), random.integers(0, 2, 6000)
    hits = random.random(6000) < sigmoid(2 * logits - 2 + 1.5 * labels)
    truth, found = scene(logits, hits, labels)
    fitted = fit_calibration(truth, found)
    peer = LogisticRegression(C=1e9).fit(np.column_stack([logits, labels]), hits)
    assert fitted.slope == pytest.approx(peer.coef_[0, 0], abs=0.03)
    shifts = peer.intercept_ + np.array([0, peer.coef_[0, 1]])
    assert list(fitted.shifts.values()) == pytest.approx(shifts, abs=0.05)

    points = operating_points(truth, {k: fitted(v) for k, v in found.items()}, fitted.thresholds)
    for label, name in enumerate("ab"):
        ranked = hits[labels == label][np.argsort(-logits[labels == label])]
        best = (2 * ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())).max()
        assert points[name]["F1"] > best - 0.01


def test_with_no_images_the_scores_stay_raw():
    fitted = fit_calibration(Split(["a", "b"], {}), {})
    assert (fitted.images, fitted.slope, fitted.shifts) == (0, 1, {"a": 0, "b": 0})
    assert fitted.thresholds == {"a": 0.5, "b": 0.5}


def test_scores_that_run_backwards_keep_their_order():
    logits = np.linspace(-3, 3, 200)
    assert fit_calibration(*scene(logits, logits < 0, [0] * 200)).slope > 0


def test_precision_and_recall_by_hand():
    truth, found = scene([2, 1, 0, -1], [True, False, True, True], [0] * 4)
    assert operating_points(truth, found, {"a": 0.5, "b": 0.5}) == {
        "a": {"threshold": 0.5, "precision": 2 / 3, "recall": 2 / 3, "F1": 2 / 3},
        "b": {"threshold": 0.5, "precision": None, "recall": None, "F1": None},
    }


def divided(labels, share, contents=None):
    contents = contents or range(len(labels))
    records = [ImageRecord(str(i), f"sha{content}", 9, 9) for i, content in enumerate(contents)]
    split = Split(["a", "b"], {str(i): objects(BOX, [label]) for i, label in enumerate(labels)})
    return set_aside(split, records, share, 0)


@given(st.lists(st.integers(0, 1), max_size=80), st.floats(0, 0.5))
def test_setting_aside_loses_no_image_and_starves_no_class(labels, share):
    train, aside = divided(labels, share)
    assert sorted(map(int, [*train.objects, *aside.objects])) == list(range(len(labels)))
    spare = sum(max(0, labels.count(label) - MIN_LEFT) for label in (0, 1))
    assert len(aside.objects) == min(round(share * len(labels)), spare)
    for label in 0, 1:
        left = sum(labels[int(name)] == label for name in train.objects)
        assert left >= min(MIN_LEFT, labels.count(label))


def test_copies_of_an_image_are_set_aside_together():
    _, aside = divided([0] * 100, 0.2, [i // 2 for i in range(100)])
    assert len(aside.objects) == 20
    assert all(str(int(name) ^ 1) in aside.objects for name in aside.objects)


def test_images_without_objects_are_not_set_aside_alone():
    split = Split(["a"], {str(i): objects(BOX, [0])[: int(i < MIN_LEFT)] for i in range(100)})
    records = [ImageRecord(name, name, 9, 9) for name in split.objects]
    assert not set_aside(split, records, 0.1, 0)[1].objects
