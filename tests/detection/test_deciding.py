import numpy as np
import pytest

from rcnn.pipeline.detection.deciding import Decider
from rcnn.pipeline.detection.rescoring import Rescoring

# One feature. Class a's logit is the feature, and b's is its opposite; b's boxes move right.
CLASSIFIER = np.array([[1, 0], [-1, 0]], np.float32)
REGRESSORS = np.zeros((2, 2, 4), np.float32)
REGRESSORS[1, 1, 0] = 0.5


def decide(regions, features, min_score=0.3, limit=10):
    described = {
        "regions": np.array(regions, np.float32).reshape(-1, 4),
        "vectors": np.array(features, np.float16).reshape(-1, 1),
        "offsets": np.zeros((len(regions), 4), np.float32),
    }
    return Decider(["a", "b"], CLASSIFIER, REGRESSORS, (0.5, 0.5), min_score, limit)(
        described, 200, 100
    )


def test_scores_boxes_and_suppression_by_hand():
    found = decide([[0, 0, 0.5, 0.5], [0, 0, 0.5, 0.4], [0.5, 0.5, 1, 1]], [2, 1, -3])
    assert found.labels.tolist() == ["b", "a"]
    assert found.scores == pytest.approx([0.9526, 0.8808], abs=1e-4)
    assert found.boxes.tolist() == [[150, 50, 200, 100], [0, 0, 100, 50]]


def test_classes_do_not_suppress_each_other_and_the_limit_holds():
    regions, features = [[0.2, 0, 0.6, 1], [0, 0, 0.4, 1]], [2, -1]
    assert decide(regions, features).labels.tolist() == ["a", "b"]
    assert decide(regions, features, limit=1).labels.tolist() == ["a"]


def test_nothing_in_gives_nothing_out():
    assert decide([], []).boxes.shape == (0, 4)
    assert decide([[0, 0, 1, 1]], [0], min_score=0.9).boxes.shape == (0, 4)


def test_regions_moved_to_one_box_beat_a_surer_lone_one_and_the_second_class_falls():
    # Fourteen regions start apart, and their offsets take them all to the left tenth.
    starts = np.arange(14) / 20
    described = {
        "regions": np.array([[x, 0, x + 0.1, 1] for x in [*starts, 0.9]], np.float32),
        "offsets": np.array([[-10 * x, 0, 0, 0] for x in [*starts, 0]], np.float32),
        "vectors": np.array([[1]] * 14 + [[2]], np.float16),
    }
    rescoring = Rescoring(agreement=1, rivalry=0.5)
    decider = Decider(["a", "b"], CLASSIFIER, None, (0.5, 0.5), 0.1, 9, rescoring=rescoring)
    found = decider(described, 200, 100)
    assert found.labels.tolist() == ["a", "a", "b"]
    assert found.boxes[:, 0] == pytest.approx([0, 180, 0], abs=1e-3)
    odds = [np.e * 14 / 7, np.e**2 / 7, np.e ** (-1 - 0.5 * 2) * 14 / 7]
    assert found.scores / (1 - found.scores) == pytest.approx(odds, rel=1e-4)
