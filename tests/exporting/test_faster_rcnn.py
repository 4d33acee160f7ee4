"""An untrained Faster R-CNN, whose random weights serve as well as any to compare on."""

import os
from functools import partial

import numpy as np
import pytest
import timm
import torch
from sklearn.datasets import load_sample_image

from benchmarks.agreement import Exported
from rcnn import Detector
from rcnn.pipeline.detection.calibration import Calibration
from rcnn.pipeline.detection.model import Description, Model, with_factors
from rcnn.pipeline.detection.rules import Architecture, BackboneIdentity, PaperRules
from rcnn.pipeline.papers.compressing import factors
from rcnn.pipeline.papers.network import PaperNetwork
from rcnn.pipeline.settings.papers import FASTER_RCNN, PaperFeatures, PaperMaps, Rpn
from tests.exporting.running import assert_alike
from tests.project.projects import rcnn

PHOTO = load_sample_image("china.jpg")
RPN = Rpn(sizes=[24, 64])


def save_model(path, rpn=RPN, backbone="resnet18.tv_in1k", **maps):
    maps = PaperMaps(backbone=backbone, scales=[112], max_side=200, fc_width=32, **maps)
    architecture = Architecture(maps=maps, classes=2, refines=True, rpn=rpn)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = PaperNetwork(architecture)
        for name, tensor in network.state_dict().items():
            if tensor.ndim > 1:
                tensor.normal_(std=tensor[0].numel() ** -0.5)
            else:
                tensor.fill_(name.endswith(("weight", "running_var")))
    arrays = {f"network.{name}": tensor.numpy() for name, tensor in network.state_dict().items()}
    arrays = with_factors(arrays, factors(arrays, [16]))
    ridge = np.random.default_rng(0).normal(0, 0.02, (2, 33, 4)).astype(np.float32)
    each = {"cat": 0.3, "dog": 0.4}
    description = Description(
        method="faster_rcnn" if rpn else "fast_rcnn",
        classes=list(each),
        examples={},
        backbone=BackboneIdentity(name=backbone, sha256=""),
        proposals=FASTER_RCNN.proposals,
        regions=PaperRules(architecture=architecture, features=PaperFeatures(box_layer="fc6")),
        own_offsets=True,
        overlaps=(0.3, 0.3),
        min_score=0.05,
        max_detections=50,
        calibration=Calibration(images=1, slope=1.2, shifts=each, thresholds=each),
    )
    Model(description, arrays | {"regressors": ridge}).save(path)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faster")
    model = save_model(folder / "model.safetensors", pooling="pyramid", bins=3, levels=[1])
    done = rcnn("export", model, "--output", folder / "model.onnx")
    assert done.exit_code == 0, done.output
    assert "left out" not in done.output
    return folder


def test_it_finds_what_the_detector_finds(folder):
    detector = Detector.load(folder / "model.safetensors", device="cpu", precision="float32")
    exported = Exported(folder / "model.onnx")
    assert len(exported(PHOTO, 0)) > 20
    for image in PHOTO, PHOTO[200:350, :90], PHOTO[:1, :1], PHOTO[300:302]:
        assert_alike(exported(image, 0), detector(image, 0), share=0.9)


def test_so_it_does_with_a_transformer(tmp_path, monkeypatch):
    monkeypatch.setattr(timm, "create_model", partial(timm.create_model, depth=1))  # for speed
    model = save_model(tmp_path / "model", backbone="vit_small_patch14_reg4_dinov2.lvd142m")
    assert rcnn("export", model, "-o", tmp_path / "out.onnx").exit_code == 0
    expected = Detector.load(model, device="cpu", precision="float32")(PHOTO, 0)
    assert_alike(Exported(tmp_path / "out.onnx")(PHOTO, 0), expected, share=0.9)


def test_only_an_earlier_export_is_replaced(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("rcnn.pipeline.exporting.file.export", lambda *_: b"new")
    model, output = folder / "model.safetensors", tmp_path / "out.onnx"
    output.write_bytes(b"\x08\x09\x12\x07pytorch")
    assert "holds something else" in rcnn("export", model, "-o", output).output
    os.link(model, tmp_path / "link.onnx")
    assert "one of the inputs" in rcnn("export", model, "-o", tmp_path / "link.onnx").output
    assert "must end in .onnx" in rcnn("export", model, "-o", model).output
    output.write_bytes((folder / "model.onnx").read_bytes()[:100])
    assert rcnn("export", model, "-o", output).exit_code == 0
    assert output.read_bytes() == b"new"


def test_a_model_with_no_rpn_is_refused(tmp_path):
    done = rcnn("export", save_model(tmp_path / "model", rpn=None), "-o", tmp_path / "out.onnx")
    assert done.exit_code == 1
    assert "-S method=frugal_rcnn" in done.output
    assert not (tmp_path / "out.onnx").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("rcnn.commands.export.find_spec", lambda name: None)
    assert "pip install 'rcnn[onnx]'" in rcnn("export", "model", "-o", "out.onnx").output
