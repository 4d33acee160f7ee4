import numpy as np

from rcnn.pipeline.detections import Detections
from rcnn.pipeline.learning.suggesting import glimpse, suggest


def seen(picture, *found):
    """Each of `found` is a class and a score."""
    pixels = np.random.default_rng(picture).integers(0, 256, (8, 8, 3), np.uint8)
    labels, scores = np.array([name for name, _ in found]), np.array([p for _, p in found])
    return glimpse(pixels, {}, Detections(np.zeros((len(found), 4)), scores, labels))


def order(glimpses, **examples):
    return [suggestion.place for suggestion in suggest(glimpses, examples)]


def test_unsure_beats_sure_and_any_object_beats_none():
    assert order([seen(0), seen(1, ("a", 0.99)), seen(2, ("a", 0.6))], a=10) == [2, 1, 0]


def test_a_scarce_class_comes_first_until_it_is_no_longer_scarce():
    glimpses = [seen(0, ("a", 0.9)), *(seen(i, ("b", 0.9)) for i in range(1, 9))]
    assert order(glimpses, a=6, b=3).index(0) == 4  # each pick adds 0.78 examples
    assert next(suggest(glimpses, {"a": 6, "b": 3})).classes == ["b"]


def test_a_near_duplicate_comes_last():
    glimpses = [seen(0, ("a", 0.6)), seen(0, ("a", 0.5)), seen(1, ("a", 0.99)), seen(2)]
    glimpses[1].looks[0][:] += 3
    assert order(glimpses, a=10) == [0, 2, 3, 1]


def test_no_images_and_one_image():
    assert order([], a=1) == []
    assert order([seen(0)], a=1) == [0]


def test_a_folder_that_is_mostly_one_scene():
    glimpses = [*(seen(0, ("a", 0.6)) for _ in range(60)), seen(1, ("a", 0.99)), seen(2)]
    for index, copy in enumerate(glimpses[:60]):
        copy.looks[0][:] += np.random.default_rng(index).normal(0, 5, 192)
    assert order(glimpses, a=10)[1:3] == [60, 61]
