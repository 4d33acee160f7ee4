import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.metrics import describe, evaluate
from tests.evaluation.scenes import cats, found, objects, perfect, random_scene, square

MEANS = ["mAP50", "mAP50_voc07", "AP", "AP75"]
seeds = st.integers(0, 10_000)


def means(metrics):
    return [metrics[key] for key in MEANS]


def test_keys_values_and_table(capfd):
    truth = Split(["cat", "dog", "owl"], {"a": objects([square(0), square(1)], labels=[0, 1])})
    detections = {"a": found([square(1), square(0), square(1)], labels=["yak", "cat", "owl"])}
    metrics = evaluate(truth, detections, {"a": np.array([square(0)])})
    assert json.loads(json.dumps(metrics, allow_nan=False)) == {
        **dict.fromkeys([*MEANS, "proposal_recall"], 0.5),
        "classes": {"cat": {"AP50": 1}, "dog": {"AP50": 0}, "owl": {"AP50": None}},
    }
    assert capfd.readouterr() == ("", "")
    lines = describe({"method": "frugal_rcnn", **metrics}).splitlines()
    assert lines[0].split()[:2] == ["mAP50", "0.500"]
    assert lines[-1].split() == ["cat", "1.000", "dog", "0.000", "owl", "-"]


@given(seeds)
def test_the_labels_themselves_score_1(seed):
    truth, _ = random_scene(seed, difficult=0.2, crowd=0.1)
    assert means(evaluate(truth, perfect(truth))) == [1, 1, 1, 1]


@given(seeds)
def test_only_the_order_of_scores_and_the_ratios_of_lengths_matter(seed):
    truth, detections = random_scene(seed, difficult=0.2)
    larger = {name: replace(each, boxes=each.boxes * 4096) for name, each in truth.objects.items()}
    shifted = {
        name: replace(each, boxes=each.boxes * 4096, scores=each.scores * 8 - 5)
        for name, each in detections.items()
    }
    assert evaluate(Split(truth.classes, larger), shifted) == evaluate(truth, detections)


@pytest.mark.parametrize(
    "detections",
    [{}, {"a": found([])}, {"a": found([square(0)], labels="yak")}, {"b": found([square(0)])}],
)
def test_nothing_found_scores_0(detections):
    metrics = evaluate(cats([square(0)]), detections)
    assert means(metrics) == [0, 0, 0, 0]
    assert metrics["proposal_recall"] is None


@pytest.mark.parametrize(
    "truth", [Split([], {}), Split(["cat"], {}), cats([]), cats([square(0)], difficult=True)]
)
def test_nothing_to_find_gives_nulls(truth):
    metrics = evaluate(truth, {"a": found([square(0)])}, {})
    assert [*means(metrics), metrics["proposal_recall"]] == [None] * 5
    assert describe(metrics).split()[:2] == ["mAP50", "-"]


def test_a_detection_in_an_image_without_objects_is_wrong():
    truth = Split(["cat"], {"a": objects([square(0)]), "b": objects([])})
    detections = {"a": found([square(0)], [0.1]), "b": found([square(0)], [0.9])}
    assert means(evaluate(truth, detections)) == [0.5] * 4


def test_a_long_table_shows_the_lowest_classes():
    classes = {f"class{i}": {"AP50": 1 - i / 1000} for i in range(1000)}
    table = describe({**evaluate(cats([]), {}), "classes": classes})
    assert "the lowest 40 of 1000" in table
    assert "class999" in table
    assert "class959" not in table
    assert max(map(len, table.splitlines())) <= 80
