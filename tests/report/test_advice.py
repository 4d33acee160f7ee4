import re

import numpy as np
import pytest

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.mistakes import Box
from rcnn.pipeline.evaluation.suspects import Review, Suspect
from rcnn.pipeline.report.advice import advise
from rcnn.project import schema
from tests.evaluation.scenes import cats, found, perfect
from tests.report.runs import CURVE, findings, singles

BOX = [0, 0, 100, 100]
TRUTH = singles(10, ["cat", "dog"], BOX)


def titles(*arguments, **changes):
    return [step.title for step in advise(findings(*arguments, **changes))]


@pytest.mark.parametrize(
    ("detections", "title"),
    [
        (found([BOX], [0.9], "dog"), "Separate the classes that get mixed up"),
        (found([[0, 0, 30, 100]]), "Tighten the boxes"),
        (
            found([BOX, [150, 0, 200, 50]], [0.9, 0.8]),
            "Look at the false alarms where nothing is labelled",
        ),
        (found([BOX, BOX], [0.9, 0.8]), "Suppress doubles harder"),
        (found([BOX], [0.4]), "Lower the threshold, if a miss costs more than a false alarm"),
        (found([]), "Add examples like the objects that were missed"),
    ],
)
def test_a_common_mistake_gets_its_remedy(detections, title):
    on_cats = {f"{image}.jpg": detections for image in range(0, 10, 2)}
    advised = set(titles(TRUTH, perfect(TRUTH) | on_cats))
    assert advised - {"Add examples of the weakest classes"} == {title}


@pytest.mark.parametrize(
    ("changes", "title"),
    [
        ({}, "Try it on new pictures"),
        ({"learning_curve": CURVE[:1]}, "Try it on new pictures"),
        ({"learning_curve": CURVE}, "Label more images"),
        (
            {"learning_curve": [p | {"mAP50": 0.6} for p in CURVE]},
            "Label harder images, not just more",
        ),
        ({"losses": {"step": np.arange(20), "head": np.ones(20)}}, "Train for longer"),
        (
            {"review": Review([Suspect("a", Box("cat", ()), None, "dog", 0.5)], 1)},
            "Check the suspect labels",
        ),
        ({"train": cats([BOX])}, "Teach the classes that only the test images have"),
    ],
)
def test_a_perfect_score_leaves_only_the_other_evidence(changes, title):
    assert titles(TRUTH, perfect(TRUTH), **changes) == [title]


def test_unreliable_figures_come_first():
    assert titles(cats([]), {}) == ["Label some test images"]
    assert titles(singles(4), {})[0] == "Test on more images"
    half = dict(list(perfect(TRUTH).items())[:5])
    assert titles(TRUTH, half)[0] == "Test on more images"


def test_objects_without_proposals():
    assert "Propose more regions" in titles(TRUTH, {}, proposals={})


@pytest.mark.parametrize(
    ("quality", "higher"), [("fast", "balanced"), ("balanced", ""), ("best", ""), (None, "")]
)
def test_small_objects_ask_for_a_quality_with_more_cells_if_there_is_one(quality, higher):
    truth = Split(["cat"], singles(10, box=BOX).objects | singles(4).objects)
    steps = advise(findings(truth, dict(list(perfect(truth).items())[4:]), quality=quality))
    step = next(step for step in steps if step.section == "sizes")
    assert step.evidence == "It missed 4 of 4 tiny and small objects, but only 0 of 6 others."
    assert step.command.partition("quality=")[2] == higher


def test_the_settings_that_the_advice_names_exist():
    with open(advise.__code__.co_filename, encoding="utf-8") as file:
        named = re.findall(r"\b(?:proposals|maps|finetune|features|detect)\.[a-z_]+", file.read())
    assert named
    for key in named:
        assert {f"faster_rcnn.{key}", f"frugal_rcnn.{key}"} & set(schema.schemas())
