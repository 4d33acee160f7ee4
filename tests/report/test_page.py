import re

import numpy as np
import pytest

from rcnn.pipeline import fingerprint
from rcnn.pipeline.evaluation.mistakes import Box
from rcnn.pipeline.evaluation.suspects import Review, Suspect
from rcnn.pipeline.report.galleries import suspects_shown, worst_misses
from tests.evaluation.scenes import cats, found, perfect, random_scene, square
from tests.report.runs import CURVE, findings, page, singles


def text(run):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]*>", "", page(run), flags=re.S).split())


def test_the_summary_gives_precision_and_recall_with_their_threshold():
    truth = cats([*map(square, range(4))])
    shown = text(findings(truth, {"a": found([square(0), square(7)], [0.9, 0.8])}))
    assert (
        "finds 1 of 4 test objects (recall 25%) and raises 1 false alarm (precision 50%), "
        "at threshold 0.50." in shown
    )
    assert "95% interval: too few images" in shown


def test_an_interval_has_the_width_of_the_binomial():
    truth = singles(100)
    run = findings(truth, dict(list(perfect(truth).items())[:50]))
    assert run.intervals["mAP50"] == pytest.approx((0.4, 0.6), abs=0.02)
    assert run.classes[0].interval == run.intervals["mAP50"]


def test_the_same_findings_give_the_same_page():
    assert page(findings(*random_scene(0))) == page(findings(*random_scene(0)))


@pytest.mark.parametrize(
    ("truth", "detections", "sentence"),
    [
        (cats([]), {"a": found([square(0)])}, "nothing to score"),
        (singles(0), {}, "nothing to score"),
        (singles(6), {}, "finds 0 of 6"),
        (singles(6), perfect(singles(6)), "Every test object was found"),
    ],
)
def test_extreme_results(truth, detections, sentence):
    shown = text(findings(truth, detections))
    assert sentence in shown
    assert not re.search(r"\b(nan|None|inf)\b", shown)


def test_500_classes_give_a_short_page():
    truth = singles(500, [f"class {number}" for number in range(500)])
    html = page(findings(truth, perfect(truth)))
    assert "475 stronger classes" in html
    assert "476 other classes" in html
    assert len(html) < 500_000


@pytest.mark.parametrize(("steps", "rpn", "charts"), [(0, 1, 0), (5, 0, 1), (5, 1, 2)])
def test_only_losses_that_were_trained_are_drawn(steps, rpn, charts):
    losses = {"step": np.arange(steps) + 1.0, "rpn": np.full(steps, rpn), "head": np.ones(steps)}
    assert page(findings(singles(1), {}, losses=losses)).count("Loss in training") == charts


def test_the_learning_curve_is_drawn_only_when_given():
    assert "Learning curve" not in text(findings(singles(1), {}))
    shown = text(findings(singles(1), {}, learning_curve=CURVE))
    assert "From 100 to 200 training images, mAP50 went from 50.0% to 60.0%." in shown
    assert "twice as many would add 10.0 points" in shown


def test_the_page_says_when_only_some_labels_were_checked():
    run = findings(singles(9), {}, calibration_images=1, review=Review([], 1))
    assert "could be checked: 1 of 10 training images" in text(run)


def test_the_largest_misses_are_shown_and_two_of_an_image_at_most():
    truth = cats([square(0), [20, 0, 50, 30], [60, 0, 80, 20], [100, 0, 200, 100]])
    misses = worst_misses(findings(truth, {"a": found([[100, 0, 200, 100]], [0.4])}))
    assert [miss.label.edges[0] for miss in misses] == [20, 60]


def test_missing_labels_are_shown_though_wrong_ones_fill_the_list():
    box = Box("cat", tuple(square(0)))
    suspects = [Suspect("a", box, None, "dog", 0.9)] * 60 + [Suspect("a", None, box, "cat", 0.3)]
    run = findings(singles(1), {}, review=Review(suspects, 1))
    assert [rank for rank, _ in suspects_shown(run)] == [*range(1, 51), 61]
    assert "61. Missing label?" in text(run)


def test_an_edit_of_a_template_is_a_change_of_code(monkeypatch):
    module = "rcnn.pipeline.report.page"
    before, files = fingerprint.fingerprint(module), fingerprint.source_files(module)
    folder = files[module].parent
    assert {*folder.glob("*.html"), *folder.glob("*.css")} < set(files.values())
    source = fingerprint._source
    monkeypatch.setattr(fingerprint, "_source", lambda f: source(f) + " " * (f.suffix == ".css"))
    assert fingerprint.fingerprint(module) != before
