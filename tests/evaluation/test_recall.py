import numpy as np
import pytest

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.recall import mean_best_overlap, proposal_recall, recall_curve
from tests.evaluation.scenes import cats, objects, square

# The best overlaps are 1, 0.5 and 0 for the cats, and 0.8 for the dog.
TRUTH = Split(
    ["cat", "dog", "owl"],
    {
        "a": objects([square(i) for i in range(4)], [0, 0, 1, 2], difficult=[0, 0, 0, 1]),
        "b": objects([square(0)]),
    },
)
PROPOSALS = {"a": np.array([[0, 0, 6, 10], square(0), [20, 0, 25, 10], [40, 0, 48, 10]])}


def test_recall_includes_the_threshold():
    assert proposal_recall(TRUTH, PROPOSALS) == 0.75
    thresholds = np.array([0.5, 0.51, 0.8, 1])
    assert recall_curve(TRUTH, PROPOSALS, thresholds).tolist() == [0.75, 0.5, 0.5, 0.25]


def test_mean_best_overlap_weighs_classes_equally():
    assert mean_best_overlap(TRUTH, PROPOSALS) == pytest.approx((0.5 + 0.8) / 2)


@pytest.mark.parametrize("measure", [proposal_recall, mean_best_overlap])
def test_empty_cases(measure):
    assert measure(TRUTH, {"a": np.zeros((0, 4))}) == 0
    assert measure(cats([]), PROPOSALS) is None
