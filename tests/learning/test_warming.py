from types import SimpleNamespace

import numpy as np

from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.detection.deciding import Decider, head_classifier
from rcnn.pipeline.detection.describing import Describer
from rcnn.pipeline.detection.model import TAUGHT, Model
from rcnn.pipeline.detection.rules import RegionRules
from rcnn.pipeline.fingerprint import digest
from rcnn.pipeline.learning import warming
from rcnn.pipeline.learning.course import plan_course
from rcnn.pipeline.learning.examples import Example
from rcnn.pipeline.learning.finetune import finetune
from rcnn.pipeline.learning.lessons import Lessons
from rcnn.pipeline.learning.loss_curve import split_off
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.settings.frugal import PRESETS, Finetune
from tests.learning.regions import objects
from tests.learning.test_finetune import SEARCHED, image


def example(number, label=0, box=(0, 0, 0.5, 0.5)):
    return Example("", digest(number), objects(box, [label]))


def model(examples, classes, weights=None):
    arrays = {TAUGHT: warming.marks(examples, classes), **(weights or {})}
    return Model(SimpleNamespace(classes=classes, backbone="small"), arrays)


def test_news_are_new_images_and_changed_labels_but_not_renumbered_classes():
    earlier = model([example(i) for i in range(3)], ["cat", "dog"])
    now = [example(0, 1), example(1, 0), example(2, 1, (0, 0, 0.5, 0.6)), example(3, 1)]
    start = warming.start_from(earlier, now, ["ant", "cat"])
    assert start.is_news.tolist() == [False, True, True, True]
    assert start.rows == [None, 0]


def test_a_model_that_has_seen_a_test_image_is_no_start():
    earlier = model([example(0), example(1)], ["cat"])
    assert warming.obstacle(earlier, "small", [digest(2)]) is None
    assert warming.obstacle(earlier, "small", []) is None
    assert "now tested on" in warming.obstacle(earlier, "small", [digest(2), digest(1)])
    assert "another backbone" in warming.obstacle(earlier, "base", [])
    assert "does not record" in warming.obstacle(Model(earlier.description, {}), "small", [])


def test_a_model_records_the_latest_labels_of_all_that_it_has_learned_from():
    now = [example(1, box=(0, 0, 1, 1)), example(2)]
    start = warming.start_from(model([example(0), example(1)], ["cat"]), now, ["cat"])
    expected = warming.marks([example(0), *now], ["cat"]).tolist()
    assert warming.taught(now, ["cat"], start)[TAUGHT].tolist() == sorted(expected)


def test_a_fix_is_shown_though_the_steps_cover_few_of_the_images():
    start = warming.Start({}, [], np.arange(10_000) == 7, np.zeros((0, 2)))
    assert start.steps(2000) == 200
    shown = start.schedule(np.arange(10_000), 800, np.random.default_rng(0))
    assert len(shown) == 800
    assert (shown == 7).sum() >= warming.NEWS_SHOWINGS
    assert len(set(shown)) > 790


def test_going_on_keeps_the_old_class_and_learns_a_new_one(tmp_path):
    maps = {digest(i): image(i) for i in range(24)}
    hardware, random = choose_hardware("cpu"), range(100, 110)

    def train(examples, classes, steps, start=None):
        lessons = Lessons(examples, classes, None, lambda k: vars(maps[k][0]), lambda _: SEARCHED)
        course = plan_course(examples, [88] * len(examples), Finetune(steps=steps), "fast", start)
        arguments = Finetune(), PRESETS["fast"], course, tmp_path, hardware, Checkpoint(), start
        return split_off(finetune(lessons, *arguments))[0]

    def found(weights):
        describe = Describer(weights, RegionRules(source="rpn", rpn_boxes=20), hardware)
        decide = Decider(["a", "b"], head_classifier(weights), None, (0.5, 0.5), 0, 5)
        best = (decide(describe(image(i)[0], (1, 1), SEARCHED), 1, 1)[:1] for i in random)
        return "".join(one.labels[0] if one.scores[0] > 0.2 else "-" for one in best)

    both = [Example("", key, labels) for key, (_, labels) in maps.items()]
    only_b = [Example("", e.sha256, objects(e.objects.boxes, [0])) for e in both[1::2]]
    start = warming.start_from(model(only_b, ["b"], train(only_b, 1, 60)), both, ["a", "b"])
    assert found(train(both, 2, 1, start))[1::2] == "bbbbb"
    assert found(train(both, 2, 80, start)) == "ababababab"
