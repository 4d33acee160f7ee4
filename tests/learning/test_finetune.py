"""The trainer, on made-up maps in which an object's cells carry its class's vector."""

import numpy as np
import pytest
import torch

from rcnn.pipeline import checkpoint
from rcnn.pipeline.arrays import pack
from rcnn.pipeline.boxes import area, pairwise_iou
from rcnn.pipeline.detection import describing
from rcnn.pipeline.detection.deciding import Decider, head_classifier
from rcnn.pipeline.detection.describing import Describer
from rcnn.pipeline.detection.rules import RegionRules
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.learning import finetune
from rcnn.pipeline.learning.course import plan_course
from rcnn.pipeline.learning.examples import Example
from rcnn.pipeline.learning.lessons import Lessons
from rcnn.pipeline.learning.loss_curve import split_off
from rcnn.pipeline.learning.losses import Loss
from rcnn.pipeline.networks.device import Hardware, choose_hardware
from rcnn.pipeline.settings.frugal import PRESETS, Finetune
from rcnn.pipeline.store import Shelf
from tests.learning.regions import objects, random_boxes

ROWS, COLUMNS, CHANNELS = 8, 11, 768
LOOKS = np.random.default_rng(0).normal(0, 20, (2, CHANNELS))
SEARCHED = random_boxes(np.random.default_rng(0), 10)
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no MPS")),
]


def image(number, rows=ROWS, columns=COLUMNS):
    random = np.random.default_rng(number)
    x, y, (w, h) = (
        random.integers(0, columns - 4),
        random.integers(0, rows - 4),
        random.integers(2, 5, 2),
    )
    values = random.normal(0, 10, (rows, columns, CHANNELS))
    values[y : y + h, x : x + w] += LOOKS[number % 2]
    found = objects(np.divide([x, y, x + w, y + h], [columns, rows] * 2), [number % 2])
    pixels = random.integers(0, 256, (4 * rows, 4 * columns, 3), np.uint8)
    codes = values.clip(-127, 127).astype(np.int8)
    return FeatureMap(codes, np.ones(CHANNELS, np.float32), pixels), found


def train(
    folder,
    steps,
    device="cpu",
    saved=None,
    labels=lambda found: found,
    quality="balanced",
    **settings,
):
    examples = [Example(f"{i}.png", str(i), labels(image(i)[1])) for i in range(24)]
    lessons = Lessons(examples, 2, None, lambda key: vars(image(int(key))[0]), lambda _: SEARCHED)
    saved, hardware = saved or checkpoint.Checkpoint(), choose_hardware(device)
    options = Finetune(steps=steps, **settings)
    course = plan_course(examples, [ROWS * COLUMNS] * 24, options, quality)
    return finetune.finetune(lessons, options, PRESETS[quality], course, folder, hardware, saved)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("quality", ["fast", "balanced"])
def test_it_learns_to_find_objects_in_new_maps(tmp_path, device, quality):
    weights, losses = split_off(train(tmp_path, 80, device, quality=quality))
    assert losses["step"].tolist() == list(range(1, 81))
    assert losses["rpn"][-10:].mean() < losses["rpn"][:10].mean()
    describe = Describer(weights, RegionRules(source="both", rpn_boxes=20), choose_hardware(device))
    decide = Decider(
        ["a", "b"], head_classifier(weights), np.zeros((2, 513, 4)), (0.5, 0.5), 0.01, 5
    )
    for number in range(100, 110):
        found_map, truth = image(number)
        found = decide(describe(found_map, (1, 1), SEARCHED), 1, 1)
        assert found.labels[0] == "ab"[number % 2]
        assert pairwise_iou(found.boxes[:1], truth.boxes) > 0.6


def test_neither_cores_nor_interruptions_change_the_weights(tmp_path, monkeypatch):
    expected = pack(train(tmp_path, 8))
    assert pack(train(tmp_path, 8, seed=1)) != expected
    monkeypatch.setattr(finetune, "core_count", lambda: 1)
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    draws, gradients = [], finetune.Trainer._gradients

    def stopping(self, draw):
        draws.append(draw)
        if draw == 22 and draws.count(22) == 1:
            raise KeyboardInterrupt
        return gradients(self, draw)

    monkeypatch.setattr(finetune.Trainer, "_gradients", stopping)
    saved = checkpoint.Checkpoint(Shelf(tmp_path, "training", [area], [], 0))
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, 8, saved=saved)
    assert pack(train(tmp_path, 8, saved=saved)) == expected
    assert draws.count(19) == 1, "finished steps are not repeated"


def test_maps_held_on_the_device_teach_the_same(tmp_path, monkeypatch):
    expected = pack(train(tmp_path, 12))
    monkeypatch.setattr(Hardware, "spare_bytes", lambda _: 10**6)  # about half of them
    assert pack(train(tmp_path, 12)) == expected


@pytest.mark.parametrize(
    "labels",
    [
        lambda found: found[:0],
        lambda found: objects(found.boxes, found.labels.tolist(), [True]),
        lambda found: objects([0, 0, 1e-4, 1e-4], [0]),
        lambda found: objects(random_boxes(np.random.default_rng(0), 5000), [1] * 5000),
    ],
    ids=["no objects", "only difficult", "a speck in the corner", "5,000 objects"],
)
def test_odd_images_give_finite_weights(tmp_path, labels):
    assert all(np.isfinite(array).all() for array in train(tmp_path, 2, labels=labels).values())


def test_a_loss_that_is_not_finite_stops_training(tmp_path, monkeypatch):
    monkeypatch.setattr(finetune, "rpn_loss", lambda *_: Loss(np.nan, [], []))
    with pytest.raises(InputError, match=r"at step 1, on \d+\.png; lower .*learning_rate"):
        train(tmp_path, 2)


def test_a_large_map_is_learned_from_in_windows_and_judged_in_blocks(tmp_path, monkeypatch):
    maps = [image(number, 40, 70) for number in range(6)]
    examples = [Example(str(i), str(i), found) for i, (_, found) in enumerate(maps)]
    lessons = Lessons(examples, 2, None, lambda key: vars(maps[int(key)][0]), lambda _: SEARCHED)
    trained = finetune.finetune(
        lessons,
        Finetune(),
        PRESETS["balanced"],
        plan_course(examples, [40 * 70] * 6, Finetune(steps=70), "balanced"),
        tmp_path,
        choose_hardware("cpu"),
        checkpoint.Checkpoint(),
    )
    weights, exact = split_off(trained)[0], choose_hardware("cpu", "float32")
    describe = Describer(weights, RegionRules(source="both", rpn_boxes=60), exact)
    in_blocks = describe(maps[3][0], (1, 1), SEARCHED)
    found = Decider(["a", "b"], head_classifier(weights), None, (0.5, 0.5), 0.01, 5)(
        in_blocks, 1, 1
    )
    assert pairwise_iou(found.boxes[:1], maps[3][1].boxes) > 0.5

    monkeypatch.setattr(describing, "views", lambda _: 1)
    for name, whole in describe(maps[3][0], (1, 1), SEARCHED).items():
        np.testing.assert_allclose(in_blocks[name], whole, rtol=2e-3, atol=2e-3)
