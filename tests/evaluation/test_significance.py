import numpy as np
import pytest

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.pairing import Evidence, SplitChange, common_test, split_change
from rcnn.pipeline.evaluation.significance import BETTER, FEW, NOISE, SAME, WORSE, paired_changes
from tests.evaluation.scenes import found, objects, perfect, square

DRAWS = 200


def labelled(images, classes=2):
    """Each image has one object of every class."""
    each = objects([square(i) for i in range(classes)], np.arange(classes))
    return Split([f"c{i}" for i in range(classes)], {f"{i}.jpg": each for i in range(images)})


def detector(truth, skill, rng):
    """Finds each object with the chance `skill`, and otherwise puts its box beside it."""
    return {
        name: found(
            right.boxes + 500 * (rng.random((len(right), 1)) > np.reshape(skill, (-1, 1))),
            rng.random(len(right)),
            right.labels,
        )
        for name, right in perfect(truth).items()
    }


def test_equally_good_detectors_seldom_differ_in_the_mean_or_in_any_class():
    truth, rng, trials = labelled(30, classes=8), np.random.default_rng(0), 30
    in_mean = in_a_class = 0
    for _ in range(trials):
        means, classes = paired_changes(truth, *(detector(truth, 0.7, rng) for _ in "ab"), 100)
        in_mean += means["mAP50"].verdict != NOISE
        in_a_class += any(change.verdict != NOISE for change in classes.values())
    assert in_mean <= 4 and in_a_class <= 4  # 1.5 are expected; uncorrected, 10 in some class


def test_a_real_change_is_found_in_its_class_and_mirrors_when_the_sides_swap():
    truth, rng = labelled(80), np.random.default_rng(0)
    a, b = detector(truth, [0.5, 0.8], rng), detector(truth, [0.95, 0.8], rng)
    means, classes = paired_changes(truth, a, b, DRAWS)
    assert [c.verdict for c in (means["mAP50"], *classes.values())] == [BETTER, BETTER, NOISE]
    swapped = paired_changes(truth, b, a, DRAWS)[0]["mAP50"]
    assert swapped.verdict == WORSE
    assert swapped.interval == pytest.approx([-end for end in means["mAP50"].interval[::-1]])


@pytest.mark.parametrize(("mended", "verdict"), [(0, SAME), (1, NOISE), (20, BETTER)])
def test_pairing_sees_a_small_steady_gain_but_not_one_lucky_image(mended, verdict):
    truth = labelled(100)
    a = detector(truth, 0.6, np.random.default_rng(0))
    b = a | {
        name: found(right.boxes, a[name].scores, right.labels)
        for name, right in list(perfect(truth).items())[:mended]
    }
    assert paired_changes(truth, a, b, DRAWS)[0]["mAP50"].verdict == verdict


def test_one_object_of_a_rare_class_proves_nothing():
    images = labelled(60, classes=1).objects | {"rare.jpg": objects([square(0)], 1)}
    truth = Split(["c0", "rare", "absent"], images)
    b = perfect(truth)
    means, classes = paired_changes(truth, b | {"rare.jpg": found([])}, b, DRAWS)
    assert (means["mAP50"].change, means["mAP50"].verdict) == (0.5, NOISE)
    assert [change.verdict for change in classes.values()] == [SAME, FEW, None]


def test_images_pair_by_content_and_classes_by_name():
    both = objects([square(0), square(1)], [0, 1])
    old = Split(["cat", "dog"], {"a": both, "b": both, "copy": both, "gone": both})
    reordered, with_owl = objects([square(1), square(0)], [1, 2]), objects([square(0)] * 2, [0, 2])
    new = Split(["owl", "dog", "cat"], {"x": reordered, "b": with_owl, "a": reordered})
    a = Evidence({"a": "1", "b": "2", "copy": "2", "gone": "3"}, {"test": old}, perfect(old))
    b = Evidence({"x": "1", "b": "2", "a": "4"}, {"test": new}, perfect(new))
    assert split_change(a, b, "test") == SplitChange(4, 3, added=1, removed=2, relabelled=1)
    truth, detections = common_test(a, b)
    assert truth.classes == ["dog", "cat"]
    assert {n: each.labels.tolist() for n, each in truth.objects.items()} == {"x": [0, 1], "b": [1]}
    assert detections["x"] is a.detections["a"]
