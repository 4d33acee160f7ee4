from typing import get_args

import cv2
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_sample_image

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks import weights
from rcnn.pipeline.networks.backbone import Backbone, shrink
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.shared import Dinov2
from tests.learning.test_finetune import DEVICES

NAME = Settings().backbone
PHOTO = load_sample_image("china.jpg")


def cosines(found, expected):
    values = torch.tensor(found.codes * found.steps).flatten(0, 1)
    return torch.cosine_similarity(values, expected, dim=1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("precision", "least"), [("float32", 0.9995), ("bfloat16", 0.99), ("auto", 0.9)]
)
def test_maps_equal_timms_own(backbone_weights, device, precision, least):
    check_against_timm(NAME, backbone_weights, choose_hardware(device, precision), least)


@pytest.mark.parametrize("name", sorted(set(get_args(Dinov2)) - {NAME}))
def test_the_other_backbones_equal_timms_on_random_weights(tmp_path, name):
    torch.manual_seed(0)
    state = timm.create_model(name, init_values=0.5).state_dict()
    save_file({k: v + 0.02 * torch.randn_like(v) for k, v in state.items()}, tmp_path / "weights")
    check_against_timm(name, tmp_path / "weights", choose_hardware("cpu", "float32"), 0.9995)
    with pytest.raises(InputError, match="does not hold the weights"):
        Backbone(NAME, tmp_path / "weights", Resolution(patches=20), choose_hardware())


def check_against_timm(name, file, hardware, least):
    backbone = Backbone(name, file, Resolution(patches=54), hardware)
    model = timm.create_model(name, dynamic_img_size=True).eval()
    model.load_state_dict(load_file(file))
    pixels = torch.tensor(backbone.resize(PHOTO).pixels) / 255
    pixels = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        taps = model.get_intermediate_layers(pixels.permute(2, 0, 1)[None], [5, 8, 11], norm=True)
    found = backbone(PHOTO)
    assert found.codes.shape == (6, 9, 3 * model.num_features)
    likeness = cosines(found, torch.cat(taps, dim=2)[0])
    assert likeness.min() > least
    assert likeness.mean() > 0.995


def test_batches_keep_the_order_and_the_values(backbone_weights):
    backbone = Backbone(
        NAME, backbone_weights, Resolution(patches=20), choose_hardware("cpu", "float32")
    )
    images = [PHOTO[i * 20 :, : 200 if i % 3 else 600] for i in range(11)]
    singles = list(backbone.stream(lambda image: image, images))
    backbone.batch.size = 2  # the path of an accelerator
    for single, batched in zip(singles, backbone.stream(lambda i: i, images), strict=True):
        assert np.abs(single.codes.astype(int) - batched.codes).max() <= 1


def test_a_batch_that_does_not_fit_is_halved(backbone_weights, monkeypatch):
    backbone = Backbone(
        NAME, backbone_weights, Resolution(patches=20), choose_hardware("cpu", "float32")
    )
    images, forward, sizes = (
        [np.roll(PHOTO, 50 * i, 1) for i in range(7)],
        backbone.model.forward,
        [],
    )
    singles = list(map(backbone, images))

    def cramped(pixels):
        sizes.append(len(pixels))
        if len(pixels) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(pixels)

    monkeypatch.setattr(backbone.model, "forward", cramped)
    backbone.batch.size, room = 8, 3
    for single, batched in zip(singles, backbone.stream(lambda i: i, images), strict=True):
        assert np.abs(single.codes.astype(int) - batched.codes).max() <= 1
    assert sizes == [7, 4, 2, 2, 2, 1]
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        backbone(PHOTO)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
def test_a_gpu_that_is_really_full_gets_smaller_batches(backbone_weights):
    backbone = Backbone(NAME, backbone_weights, Resolution(patches=972), choose_hardware("cuda"))
    usual, total = backbone.batch.size, torch.cuda.mem_get_info()[1]
    backbone(PHOTO)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**27) / total)
    try:
        assert len(list(backbone.stream(lambda i: i, [PHOTO] * usual))) == usual
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert backbone.batch.size < usual


def test_each_cell_of_a_tiled_map_comes_from_its_own_pixels(backbone_weights, monkeypatch):
    resolution = Resolution(patches=20, cell_pixels=9)
    backbone = Backbone(NAME, backbone_weights, resolution, choose_hardware("cpu", "float32"))
    monkeypatch.setattr(backbone.model, "forward", lambda t: t[:, ::14, ::14].repeat(1, 1, 1, 384))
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
