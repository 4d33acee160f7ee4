"""Loading, on weights that these tests write with the libraries' own models."""

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torchvision

from rcnn.pipeline.detection.rules import Architecture
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.papers.network import PaperNetwork
from rcnn.pipeline.settings.papers import PaperMaps

CROPS = np.random.default_rng(0).integers(0, 256, (2, 227, 227, 3), np.uint8)
NORMALISED = torchvision.transforms.functional.normalize(
    torch.tensor(CROPS).permute(0, 3, 1, 2) / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
)


def loaded(folder, model, **maps):
    safetensors.torch.save_file(model.eval().state_dict(), file := folder / "model.safetensors")
    architecture = Architecture(maps=PaperMaps(**maps), classes=2, refines=True, rpn=None)
    network = PaperNetwork(architecture).eval().requires_grad_(False)
    try:
        network.load_pretrained(file)
    finally:
        file.unlink()
    return network


def fc7(network):
    return network.layers(network.pool_warped(CROPS))["fc7"]


def test_alexnet_gives_torchvisions_fc7_and_a_pyramid_starts_from_it(tmp_path):
    model = torchvision.models.alexnet().requires_grad_(False)
    network = loaded(tmp_path, model, backbone="alexnet", pooling="pyramid")
    model.classifier = model.classifier[:-1]
    pool5 = network.pool_warped(CROPS)
    assert pool5.shape == (2, 9216)
    with_levels = torch.cat([pool5, torch.ones(2, 256 * (9 + 4 + 1))], dim=1)
    torch.testing.assert_close(network.layers(with_levels)["fc7"], model(NORMALISED))


def test_vgg16_gives_timms_fc7(tmp_path):
    model = timm.create_model("vgg16", num_classes=0).requires_grad_(False)
    network = loaded(tmp_path, model, pooling="warp")
    torch.testing.assert_close(fc7(network), model(NORMALISED), rtol=1e-3, atol=1e-4)
    assert fc7(network).shape == (2, 4096)
    network.convolutions.tune("upper")
    tuned = [name for name, w in network.convolutions.named_parameters() if w.requires_grad]
    assert tuned[0] == "model.features.10.weight"  # conv3_1


def test_an_untuned_resnet_passes_on_its_own_pooled_features(tmp_path):
    model = torchvision.models.resnet18().requires_grad_(False)
    maps = {"backbone": "resnet18.tv_in1k", "pooling": "warp", "bins": 8, "fc_width": 520}
    network = loaded(tmp_path, model, **maps)
    model.fc = torch.nn.Identity()
    torch.testing.assert_close(fc7(network)[:, :512], model(NORMALISED), rtol=1e-3, atol=1e-3)
    network.train().convolutions.tune("all")
    norms = [m for m in network.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    assert norms
    assert not any(norm.training or norm.weight.requires_grad for norm in norms)


def test_wrong_or_missing_weights_are_named(tmp_path):
    for model in torch.nn.Linear(1, 1), torchvision.models.resnet34():
        with pytest.raises(InputError, match="does not hold the weights of resnet18"):
            loaded(tmp_path, model, backbone="resnet18.tv_in1k", bins=1)
    with pytest.raises(InputError, match=r"name that file in maps\.weights"):
        find_weights("alexnet", None)
