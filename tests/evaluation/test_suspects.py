import numpy as np
import pytest

from rcnn.pipeline.evaluation import second_opinion as opinions
from rcnn.pipeline.evaluation.suspects import Evidence, review_labels
from tests.evaluation.scenes import found, objects, square

CLASSES = ["cat", "dog", "owl"]


def clusters(count, width=16, noise=0.2):
    labels = np.arange(count) % 3
    rng = np.random.default_rng(0)
    return rng.normal(size=(3, width))[labels] + rng.normal(0, noise, (count, width)), labels


def test_bayes_rule():
    # Right: 0.1 x 0.9. Wrong: 0.9 x 0.1, shared between two other classes.
    assert opinions.chance_wrong(0.1, 3, 0.1) == pytest.approx(1 / 3)


@pytest.mark.parametrize("rows", [2000, 50])
def test_swapped_labels_are_found_and_no_others(monkeypatch, rows):
    monkeypatch.setattr(opinions, "ROWS_AT_ONCE", rows)
    vectors, labels = clusters(200)
    labels[[0, 100]] = 1, 2
    chances, others = opinions.second_opinion(vectors, labels)
    assert np.flatnonzero(chances > 0.5).tolist() == [0, 100]
    assert others[[0, 100]].tolist() == [0, 1]


@pytest.mark.parametrize("labels", [[], [0] * 9, [0] * 6 + [1] * 3, [0, 1] * 5])
def test_too_few_classes_or_equal_looks_raise_no_doubt(labels):
    chances, _ = opinions.second_opinion(np.zeros((len(labels), 4)), np.array(labels, int))
    assert (chances <= 0.2001).all()  # the highest rate of errors assumed


def test_classes_that_look_alike_raise_no_doubt():
    vectors = np.random.default_rng(0).normal(size=(60, 256))
    assert opinions.second_opinion(vectors, np.arange(60) % 3)[0].max() < 0.5


@pytest.mark.parametrize("width", [16, 1000])
def test_wrong_and_missing_labels_share_one_ranking(width):
    vectors, labels = clusters(60, width)
    labels[[3, 6]] = 2
    boxes = np.array([*map(square, range(60))])
    labelled = objects(boxes, labels, difficult=np.arange(60) == 6)
    image = Evidence("a", labelled, found([square(70)], [0.5], "dog"), boxes[::-1], vectors[::-1])
    wrong, missing = review_labels([image], CLASSES).suspects
    assert (wrong.kind, wrong.label.name, wrong.suggestion) == ("wrong", "owl", "cat")
    assert list(wrong.box.edges) == square(3)
    assert (missing.kind, missing.suggestion) == ("missing", "dog")
    assert missing.suspicion == pytest.approx(0.5 * 0.2 / (0.5 * 0.2 + 0.5))


@pytest.mark.parametrize(
    ("box", "score", "name", "kinds"),
    [
        (square(0), 0.9, "cat", []),
        (square(0), 0.9, "dog", ["wrong"]),
        (square(0), 0.4, "dog", []),
        (square(1), 0.9, "dog", ["missing"]),
        (square(1), 0.3, "dog", []),
        ([0, 0, 3, 3], 0.9, "cat", []),  # a part of the cat
        ([0, 0, 40, 40], 0.9, "cat", []),  # a group that it is in
        ([0, 0, 3, 3], 0.9, "owl", ["missing"]),
    ],
)
def test_without_vectors_the_detections_speak(box, score, name, kinds):
    image = Evidence("a", objects([square(0)]), found([box], [score], name), np.zeros((0, 4)), None)
    assert [each.kind for each in review_labels([image], CLASSES).suspects] == kinds


@pytest.mark.parametrize("vectors", [None, np.zeros((0, 4))])
def test_an_image_may_have_nothing(vectors):
    images = [
        Evidence("a", objects(boxes), found([]), np.zeros((0, 4)), vectors)
        for boxes in ([], [square(0)])
    ]
    review = review_labels(images, CLASSES)
    assert (review.suspects, review.images) == ([], 2)
