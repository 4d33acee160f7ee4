from dataclasses import replace

import numpy as np
import pytest

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation import bootstrap, coco
from rcnn.pipeline.evaluation.bootstrap import MEANS, Scorer, class_key, resampled, resamples
from rcnn.pipeline.evaluation.metrics import evaluate
from tests.evaluation.scenes import cats, found, objects, perfect, random_scene, square


def assert_same(figures, column, metrics):
    expected = {key: metrics[key] for key in MEANS}
    expected |= {class_key(name): each["AP50"] for name, each in metrics["classes"].items()}
    got = {key: None if np.isnan(row[column]) else row[column] for key, row in figures.items()}
    assert got == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_each_image_once_gives_the_metrics(seed):
    truth, detections = random_scene(seed, difficult=0.2, crowd=0.1)
    assert_same(Scorer(truth, detections)(np.ones((8, 1))), 0, evaluate(truth, detections))


@pytest.mark.parametrize("seed", range(4))
def test_a_resample_scores_as_its_copies_of_the_images_do(seed):
    truth, tied = random_scene(seed, difficult=0.2, crowd=0.1)
    # Ties stay between images only.
    detections = {n: replace(d, scores=d.scores + np.arange(len(d)) / 1e4) for n, d in tied.items()}
    figures = resampled(truth, detections, 6, seed)
    (weights,) = resamples(list(truth.objects), 6, seed, 6)
    for draw, counts in enumerate(weights.T.astype(int)):
        names = dict(enumerate(np.repeat(list(truth.objects), counts)))
        copies = Split(truth.classes, {str(i): truth.objects[name] for i, name in names.items()})
        metrics = evaluate(copies, {str(i): detections[name] for i, name in names.items()})
        assert_same(figures, draw, metrics)


@pytest.mark.parametrize("labelled", [3, 120])
def test_the_limit_on_detections_is_that_of_the_metrics(labelled):
    truth = cats([square(110 - i) for i in range(labelled)])
    detections = {"a": found([square(i) for i in range(130)])}
    assert_same(resampled(truth, detections, 1, 0), 0, evaluate(truth, detections))


def test_batches_change_nothing(monkeypatch):
    truth, detections = random_scene(0)
    whole = resampled(truth, detections, 7, 0)
    monkeypatch.setattr(bootstrap, "CELLS", 40)
    monkeypatch.setattr(coco, "BATCH", 3)
    for key, values in resampled(truth, detections, 7, 0).items():
        np.testing.assert_allclose(values, whole[key])


def test_resamples_follow_the_seed_and_the_names_but_not_their_order():
    def drawn(names, seed):
        return next(resamples(list(names), 20, seed, 20))

    assert (drawn("abcd", 0) == drawn("dcba", 0)[::-1]).all()
    assert (drawn("abcd", 0) != drawn("abcd", 1)).any()
    assert (drawn("abcd", 0).sum(axis=0) == 4).all()


def test_a_class_that_is_not_drawn_is_left_out():
    images = {"a": objects([square(0)]), "b": objects([square(0)], 1), "c": objects([])}
    truth = Split(["cat", "dog"], images)
    figures = resampled(truth, perfect(truth), 200, 0)
    no_cat, no_dog = (np.isnan(figures[class_key(name)]) for name in truth.classes)
    assert (no_cat & ~no_dog).any() and (no_cat & no_dog).any()
    for key in MEANS:
        np.testing.assert_allclose(figures[key], np.where(no_cat & no_dog, np.nan, 1))


@pytest.mark.parametrize(
    ("truth", "detections"),
    [
        (Split([], {}), {}),
        (Split(["cat"], {}), {}),
        (cats([]), {"a": found([square(0)])}),
        (cats([square(0)], difficult=True), {"a": found([square(0)])}),
        (cats([square(0)]), {}),
    ],
)
def test_empty_inputs(truth, detections):
    assert_same(resampled(truth, detections, 2, 0), 1, evaluate(truth, detections))
    assert resampled(truth, detections, 0, 0)["AP"].shape == (0,)
