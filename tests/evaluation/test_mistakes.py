import numpy as np
import pytest

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.evaluation.mistakes import outcomes
from rcnn.pipeline.evaluation.operating import operating_points
from rcnn.pipeline.evaluation.sizes import Band, by_size
from tests.evaluation.scenes import cats, found, objects, random_scene, square

# Six cats and a difficult one.
TRUTH = Split(["cat", "dog"], {"a": objects([*map(square, range(7))], difficult=[0] * 6 + [1])})
ROWS = [
    (square(0), 0.9, "cat"),
    (square(0), 0.8, "cat"),
    (square(1), 0.7, "dog"),
    ([40, 0, 43, 10], 0.6, "cat"),  # IoU 0.3 with the third
    (square(9), 0.5, "cat"),  # just at the threshold
    (square(3), 0.25, "cat"),  # just at half of it
    (square(4), 0.24, "cat"),
    (square(6), 0.9, "cat"),
]
RESULT = outcomes(
    TRUTH,
    {"a": found(*zip(*ROWS, strict=True))},
    {"cat": 0.5, "dog": 0.5},
    {"a": np.array([*map(square, range(5))])},
)


def test_each_kind_of_miss_and_false_alarm():
    fates = ["found", "class", "place", "unsure", "ignored", "unproposed"]
    assert [each.kind for each in RESULT.objects] == fates
    assert [each.kind for each in RESULT.false_alarms] == ["double", "class", "place", "background"]


def test_a_wrong_class_is_one_cell_of_the_confusions():
    expected = {("cat", "cat"): 1, ("cat", "dog"): 1, ("cat", None): 4, (None, "cat"): 3}
    assert RESULT.confusions() == expected


@pytest.mark.parametrize("seed", range(5))
def test_the_confusions_give_the_precision_and_recall_of_the_metrics(seed):
    truth, detections = random_scene(seed, difficult=0.15, crowd=0.1)
    thresholds = {"cat": 0.3, "dog": 0.5, "owl": 0.1, "unused": 0.2}
    cells = outcomes(truth, detections, thresholds, {}).confusions()
    for name, point in operating_points(truth, detections, thresholds).items():
        for side, key in enumerate(["recall", "precision"]):
            total = sum(count for cell, count in cells.items() if cell[side] == name)
            assert point[key] == (cells[name, name] / total if total else None)


def test_sizes_are_shares_of_the_image_and_a_band_includes_its_start():
    truth = cats([square(0), [50, 0, 59, 10], [100, 0, 200, 100]])  # 0.5%, 0.45% and 50%
    result = outcomes(truth, {"a": found([square(0)])}, {"cat": 0.5}, {"a": np.array([square(0)])})
    records = {"a": ImageRecord("a", "", 200, 100)}
    assert by_size(result, records) == [
        Band("tiny", 0, 0.005, objects=1, proposed=0, found=0),
        Band("small", 0.005, 0.03, objects=1, proposed=1, found=1),
        Band("large", 0.2, 1, objects=1, proposed=0, found=0),
    ]
    assert by_size(outcomes(cats([]), {}, {}, {}), records) == []
