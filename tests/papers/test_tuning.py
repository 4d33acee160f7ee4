import numpy as np
import pytest
import torch

from rcnn.pipeline import checkpoint
from rcnn.pipeline.arrays import pack
from rcnn.pipeline.boxes import area
from rcnn.pipeline.detection.rules import Architecture
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.learning.examples import Example
from rcnn.pipeline.learning.lessons import Lessons
from rcnn.pipeline.learning.loss_curve import split_off
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers import tuning
from rcnn.pipeline.settings.papers import PaperFinetune, PaperMaps, Rpn
from rcnn.pipeline.store import Shelf
from tests.learning.regions import objects, random_boxes
from tests.learning.test_finetune import DEVICES

RANDOM = np.random.default_rng(0)
IMAGE, PROPOSALS = RANDOM.integers(0, 256, (60, 90, 3), np.uint8), random_boxes(RANDOM, 40)
RPN = Rpn(sizes=[24], boxes=20)


def tuned(
    backbone="resnet18.tv_in1k",
    device="cpu",
    saved=None,
    count=2,
    rpn=RPN,
    losses=False,
    **settings,
):
    examples = [Example("a.png", "a", objects(PROPOSALS[:count], [0, 1][:count]))]
    lessons = Lessons(examples, 2, lambda _: IMAGE, None, lambda _: PROPOSALS)
    maps = PaperMaps(backbone=backbone, scales=[64], bins=2, fc_width=16)
    architecture = Architecture(maps=maps, classes=2, refines=True, rpn=rpn)
    options = PaperFinetune(**{"steps": 3, "regions": 8, "rpn": RPN} | settings)
    saved, weights = saved or checkpoint.Checkpoint(), find_weights(backbone, None)
    found = tuning.tune(lessons, architecture, weights, options, choose_hardware(device), saved)
    return found if losses else split_off(found)[0]


@pytest.mark.parametrize("device", DEVICES)
def test_each_choice_tunes_its_layers_and_no_others(device):
    start = tuned(tuned="none")
    layers = ["convolutions.model.conv1", "convolutions.model.layer2.0.conv1", "fc6", "rpn.hidden"]
    for choice, first in ("all", 0), ("upper", 1), ("fully_connected", 2):
        found = tuned(tuned=choice, device=device)
        changed = {name for name in found if not np.array_equal(found[name], start[name])}
        assert [layer for layer in layers if f"network.{layer}.weight" in changed] == layers[first:]
        assert not any(".bn" in name for name in changed)


def test_dinov2_can_be_tuned_too():
    start, found = (tuned("vit_small_patch14_dinov2.lvd142m", tuned=t) for t in ("none", "upper"))
    key = "network.convolutions.model.blocks.{}.mlp.fc1.weight".format
    assert [np.array_equal(start[key(i)], found[key(i)]) for i in (5, 6)] == [True, False]


def test_an_interrupted_run_ends_with_the_same_bytes(tmp_path, monkeypatch):
    expected, steps, step = pack(tuned(steps=4, losses=True)), [], tuning.Tuner.step

    def stopping(self, number, batch):
        steps.append(number)
        if len(steps) == 3:
            raise KeyboardInterrupt
        step(self, number, batch)

    monkeypatch.setattr(tuning.Tuner, "step", stopping)
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    saved = checkpoint.Checkpoint(Shelf(tmp_path, "training", [area], [], 0))
    with pytest.raises(KeyboardInterrupt):
        tuned(steps=4, saved=saved)
    assert pack(tuned(steps=4, saved=saved, losses=True)) == expected
    assert steps == [0, 1, 2, 2, 3]


def test_images_that_give_no_region_change_nothing():
    assert pack(tuned(count=0, rpn=None)) == pack(tuned(tuned="none", rpn=None))


def test_a_loss_that_is_not_finite_stops_training(monkeypatch):
    monkeypatch.setattr(tuning, "head_loss", lambda *_: torch.tensor(np.inf))
    with pytest.raises(InputError, match=r"at step 1, on a\.png"):
        tuned()
