import numpy as np
import pytest
import timm
import torch
from sklearn.datasets import load_sample_image

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks import weights
from rcnn.pipeline.networks.backbone import Backbone, grid_shape
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.settings.frugal import Maps
from tests.learning.test_finetune import DEVICES

NAME = Maps().backbone
PHOTO = load_sample_image("china.jpg")


def cosines(found, expected):
    values = torch.tensor(found.codes * found.steps).flatten(0, 1)
    return torch.cosine_similarity(values, expected, dim=1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("precision", "least"), [("float32", 0.9995), ("bfloat16", 0.99)])
def test_maps_equal_timms_own(backbone_weights, device, precision, least):
    backbone = Backbone(NAME, backbone_weights, 54, choose_hardware(device, precision))
    model = timm.create_model(NAME, checkpoint_path=backbone_weights, dynamic_img_size=True).eval()
    pixels = torch.tensor(backbone.resize(PHOTO)) / 255
    pixels = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        taps = model.get_intermediate_layers(pixels.permute(2, 0, 1)[None], [5, 8, 11], norm=True)
    found = backbone(PHOTO)
    assert found.codes.shape == (6, 9, 1152)
    assert cosines(found, torch.cat(taps, dim=2)[0]).min() > least


def test_batches_keep_the_order_and_the_values(backbone_weights):
    backbone = Backbone(NAME, backbone_weights, 20, choose_hardware("cpu", "float32"))
    images = [PHOTO[i * 20 :, : 200 if i % 3 else 600] for i in range(11)]
    singles = list(backbone.stream(lambda image: image, images))
    backbone.batch_size = 2  # the path of an accelerator
    for single, batched in zip(singles, backbone.stream(lambda i: i, images), strict=True):
        assert np.abs(single.codes.astype(int) - batched.codes).max() <= 1


@pytest.mark.parametrize(
    ("size", "grid"), [((500, 375), (27, 36)), ((375, 500), (36, 27)), ((9000, 1), (1, 972))]
)
def test_the_grid_keeps_the_proportions(size, grid):
    assert grid_shape(*size, 972) == grid


def test_weights_that_cannot_be_had_get_one_sentence(tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(weights, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"could not be downloaded.*maps\.weights"):
        weights.find_weights(NAME, None)
    with pytest.raises(InputError, match="There are no weights at"):
        weights.find_weights(NAME, str(tmp_path))
    (tmp_path / "model.safetensors").write_text("<html>")
    with pytest.raises(InputError, match="does not hold the weights"):
        Backbone(NAME, weights.find_weights(NAME, str(tmp_path)), 20, choose_hardware())
