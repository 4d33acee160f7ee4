"""Pretrained networks, each cut before its last pooling, and their fully connected layers."""

from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
import torchvision
from safetensors import SafetensorError
from torch import Tensor, nn

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.settings.papers import OWN_BINS, PaperMaps

# ImageNet's, with which every one of these was trained.
MEAN = (123.675, 116.28, 103.53)
SPREAD = (58.395, 57.12, 57.375)
OWN_WIDTH = 4096
# The names of fc6 and fc7 in torchvision's and in timm's files.
FC_NAMES = {
    "alexnet": [("classifier.1", "classifier.4")],
    "vgg16.tv_in1k": [("classifier.0", "classifier.3"), ("pre_logits.fc1", "pre_logits.fc2")],
}


class Convolutions(nn.Module):
    """From (n, height, width, 3) uint8 pixels to maps of shape (n, channels, rows, columns).

    Batch normalisation stays as it was pretrained: a step has too few images to estimate it.
    """

    model: Any
    mean: Tensor
    spread: Tensor

    def __init__(self, settings: PaperMaps) -> None:
        super().__init__()
        self.name = name = settings.backbone
        self.register_buffer("mean", torch.tensor(MEAN), persistent=False)
        self.register_buffer("spread", torch.tensor(SPREAD), persistent=False)
        # `lower` starts the names of the weights that tuning the upper layers leaves alone.
        self.stride, self.lower = 16, ["features.0."]
        self.first_centre = 0  # the pixel on which the map's first cell is centred
        if name == "alexnet":
            self.first_centre = 15  # its poolings have no padding
            with torch.device("meta"):  # its classifier is never used
                layers = torchvision.models.alexnet().features[:-1]
            self.model, self.channels = nn.ModuleDict({"features": layers}), 256
        elif name.startswith("vgg"):
            with torch.device("meta"):
                layers = torchvision.models.vgg16().features[:-1]
            self.model, self.channels = nn.ModuleDict({"features": layers}), 512
            self.lower = [f"features.{index}." for index in (0, 2, 5, 7)]  # below conv3_1
        elif name.startswith("resnet"):
            # A whole image's map needs the papers' stride, so the last stage is dilated instead.
            self.stride = 32 if settings.pooling == "warp" else 16
            with torch.device("meta"):
                self.model = timm.create_model(name, num_classes=0, output_stride=self.stride)
            self.channels, self.lower = self.model.num_features, ["conv1.", "layer1."]
        else:
            with torch.device("meta"):
                self.model = timm.create_model(name, dynamic_img_size=True, dynamic_img_pad=True)
            self.channels, self.stride = self.model.num_features, 14
            half = range(len(self.model.blocks) // 2)
            self.lower = ["patch_embed.", "pos_embed", "cls_token", "reg_token"]
            self.lower += [f"blocks.{index}." for index in half]
            self.first_centre = 7
        self.model.to_empty(device="cpu")

    def forward(self, pixels: Tensor) -> Tensor:
        batch = ((pixels - self.mean) / self.spread).permute(0, 3, 1, 2)
        if self.name in OWN_BINS:
            return self.model["features"](batch)
        if self.name.startswith("resnet"):
            return self.model.forward_features(batch)
        return self.model.forward_intermediates(batch, 1, norm=True, intermediates_only=True)[0]

    def train(self, mode: bool = True) -> "Convolutions":
        return super().train(False)

    def tune(self, which: str) -> None:
        """Give gradients to `all` the weights, the `upper` ones, or otherwise to none."""
        for name, weight in self.model.named_parameters():
            is_upper = not name.startswith(tuple(self.lower))
            weight.requires_grad_(which == "all" or (which == "upper" and is_upper))
        for module in self.model.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.requires_grad_(False)

    @torch.no_grad()
    def load_pretrained(self, file: Path, fully_connected: list[nn.Linear]) -> None:
        """Load the convolutions, and fc6 and fc7 if the backbone has them and they are given.

        fc6 may take more inputs than it was trained on, a pyramid's further levels; those start
        with no weight.
        """
        try:
            state = safetensors.torch.load_file(file)
            own = self.model.state_dict()
            self.model.load_state_dict({key: state[key] for key in own})
            if any(k.startswith("layer") and k not in own for k in state):
                raise KeyError  # a deeper ResNet's
            if fully_connected and self.name in FC_NAMES:
                names = next(pair for pair in FC_NAMES[self.name] if f"{pair[0]}.bias" in state)
                for layer, name in zip(fully_connected, names, strict=True):
                    weight = state[f"{name}.weight"].flatten(1)
                    layer.weight.zero_()[:, : weight.shape[1]] = weight
                    layer.bias.copy_(state[f"{name}.bias"])
        except (SafetensorError, KeyError, RuntimeError, StopIteration):
            raise InputError(
                f"{file} does not hold the weights of {self.name}, as safetensors with timm's or "
                "torchvision's names; name another file in maps.weights."
            ) from None
