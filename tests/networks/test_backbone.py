import cv2
import numpy as np
import pytest
import timm
import torch
from sklearn.datasets import load_sample_image

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks import weights
from rcnn.pipeline.networks.backbone import Backbone, shrink
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings import Settings
from tests.learning.test_finetune import DEVICES

NAME = Settings().backbone
PHOTO = load_sample_image("china.jpg")


def cosines(found, expected):
    values = torch.tensor(found.codes * found.steps).flatten(0, 1)
    return torch.cosine_similarity(values, expected, dim=1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("precision", "least"), [("float32", 0.9995), ("bfloat16", 0.99)])
def test_maps_equal_timms_own(backbone_weights, device, precision, least):
    backbone = Backbone(
        NAME, backbone_weights, Resolution(patches=54), choose_hardware(device, precision)
    )
    model = timm.create_model(NAME, checkpoint_path=backbone_weights, dynamic_img_size=True).eval()
    pixels = torch.tensor(backbone.resize(PHOTO).pixels) / 255
    pixels = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        taps = model.get_intermediate_layers(pixels.permute(2, 0, 1)[None], [5, 8, 11], norm=True)
    found = backbone(PHOTO)
    assert found.codes.shape == (6, 9, 1152)
    assert cosines(found, torch.cat(taps, dim=2)[0]).min() > least


def test_batches_keep_the_order_and_the_values(backbone_weights):
    backbone = Backbone(
        NAME, backbone_weights, Resolution(patches=20), choose_hardware("cpu", "float32")
    )
    images = [PHOTO[i * 20 :, : 200 if i % 3 else 600] for i in range(11)]
    singles = list(backbone.stream(lambda image: image, images))
    backbone.batch.size = 2  # the path of an accelerator
    for single, batched in zip(singles, backbone.stream(lambda i: i, images), strict=True):
        assert np.abs(single.codes.astype(int) - batched.codes).max() <= 1


def test_each_cell_of_a_tiled_map_comes_from_its_own_pixels(backbone_weights, monkeypatch):
    resolution = Resolution(patches=20, cell_pixels=9)
    backbone = Backbone(NAME, backbone_weights, resolution, choose_hardware("cpu", "float32"))
    monkeypatch.setattr(backbone, "model", lambda tiles: tiles[:, ::14, ::14].repeat(1, 1, 1, 384))
    resized = backbone.resize(PHOTO)
    assert [axis.tiles for axis in resized.grid] == [2, 3]
    for backbone.batch.size in 1, 4:
        found = backbone(PHOTO)
        assert np.abs((found.codes * found.steps)[..., :3] - resized.pixels[::14, ::14]).max() < 1.1


def test_the_pixels_kept_are_opencvs_area_means():
    image = PHOTO[:70, :98].copy()
    expected = cv2.resize(image, (28, 20), interpolation=cv2.INTER_AREA)
    assert np.abs(shrink(torch.tensor(image), 14).numpy() - expected).max() <= 1


def test_weights_that_cannot_be_had_get_one_sentence(tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match=r"could not be downloaded.*maps\.weights"):
        weights.find_weights(NAME, None)
    with pytest.raises(InputError, match="There are no weights at"):
        weights.find_weights(NAME, str(tmp_path))
    (tmp_path / "model.safetensors").write_text("<html>")
    with pytest.raises(InputError, match="does not hold the weights"):
        Backbone(
            NAME,
            weights.find_weights(NAME, str(tmp_path)),
            Resolution(patches=20),
            choose_hardware(),
        )
