"""The forward pass of DINOv2 (Oquab et al. 2023), from weights in timm's layout.

timm's own takes a second to import, and has no int8.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from rcnn.pipeline.networks.device import Hardware, cpu_features
from rcnn.pipeline.networks.kernels import GELU, LAYER_NORM_EPSILON, NORMALISED, PLAIN
from rcnn.pipeline.networks.layers import (
    HEAD_WIDTH,
    Dense,
    IntegerDense,
    fused_attention,
    headwise_attention,
)
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.resolution import CELL

DEPTH = 12
GRIDS = 8  # whose places are kept
TAPPED = (5, 8, 11)
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, of pixels up to 1
# By name: a token's channels, and the number of registers.
SHAPES = {
    "vit_small_patch14_dinov2.lvd142m": (384, 0),
    "vit_small_patch14_reg4_dinov2.lvd142m": (384, 4),
    "vit_base_patch14_dinov2.lvd142m": (768, 0),
}

Weights = dict[str, Tensor]


class Block(nn.Module):
    """Its norms' weights, its queries' scale and its outputs' are folded into the linear layers."""

    def __init__(
        self, weights: Weights, index: int, dense: type, attend: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__()

        def get(name: str) -> Tensor:
            return weights[f"blocks.{index}.{name}"].float()

        def after_norm(layer: str, norm: str) -> tuple[Tensor, Tensor]:
            weight = get(f"{layer}.weight")
            bias = get(f"{layer}.bias") + (weight * get(f"{norm}.bias")).sum(dim=1)
            return weight * get(f"{norm}.weight"), bias

        def scaled(layer: str, scale: str) -> tuple[Tensor, Tensor]:
            gains = get(f"{scale}.gamma")
            return get(f"{layer}.weight") * gains[:, None], get(f"{layer}.bias") * gains

        projection = after_norm("attn.qkv", "norm1")
        for part in projection:
            part.chunk(3)[0].mul_(HEAD_WIDTH**-0.5)
        self.project, self.attend = dense(*projection, NORMALISED), attend
        self.mix = dense(*scaled("attn.proj", "ls1"), PLAIN)
        self.widen = dense(*after_norm("mlp.fc1", "norm2"), NORMALISED)
        self.narrow = dense(*scaled("mlp.fc2", "ls2"), GELU)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.mix(self.attend(self.project(tokens))).add_(tokens)
        return self.narrow(self.widen(tokens)).add_(tokens)


class Dinov2(nn.Module):
    """Built in the host's memory. Raises KeyError unless `weights` are those of `name`."""

    prefix: Tensor  # the tokens before the cells': the class's, and any registers
    places: Tensor  # (1, channels, side, side): what is added to the cells' tokens
    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, weights: Weights, hardware: Hardware) -> None:
        super().__init__()

        def get(key: str) -> Tensor:
            return weights[key].to(torch.float32, copy=True)  # and no view of a mapped file

        self.width, registers = SHAPES[name]
        places, prefix = get("pos_embed")[0], get("cls_token")[0]
        found = weights["patch_embed.proj.weight"].shape, "reg_token" in weights
        if found != ((self.width, 3, CELL, CELL), bool(registers)):
            raise KeyError(name)
        if registers:
            prefix = torch.cat([prefix, get("reg_token")[0]])
        else:
            prefix, places = prefix + places[0], places[1:]
        side = math.isqrt(len(places))
        self.register_buffer("prefix", prefix)
        self.register_buffer("places", places.view(1, side, side, self.width).permute(0, 3, 1, 2))
        self.register_buffer("mean", 255 * torch.tensor(MEAN))
        self.register_buffer("spread", 255 * torch.tensor(SPREAD))
        kernel = get("patch_embed.proj.weight").permute(0, 2, 3, 1).flatten(1)
        self.embed = Dense(kernel, get("patch_embed.proj.bias"), PLAIN)
        self.norm = nn.LayerNorm(self.width, LAYER_NORM_EPSILON)
        self.norm.load_state_dict({key: weights[f"norm.{key}"] for key in ("weight", "bias")})

        features = cpu_features() if hardware.device.type == "cpu" else []
        is_plain = hardware.dtype == torch.bfloat16 and features and "amx_bf16" not in features
        attend = headwise_attention if is_plain else fused_attention
        block = partial(
            Block, weights, dense=IntegerDense if hardware.int8 else Dense, attend=attend
        )
        self.blocks = nn.ModuleList(thread_map(block, range(DEPTH)))
        self.dtype = torch.float32 if hardware.int8 else hardware.dtype  # of the tokens
        self.requires_grad_(False)
        self._remembered = lru_cache(GRIDS)(self._resampled)
        self.embed.to(hardware.dtype)
        for part in self.blocks, self.norm:
            part.to(self.dtype)

    def _resampled(self, grid: torch.Size) -> Tensor:
        places = functional.interpolate(self.places, grid, mode="bicubic", antialias=True)
        return places.permute(0, 2, 3, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        """From (batch, height, width, 3) pixels to (batch, rows, columns, the taps' channels)."""
        pixels = ((pixels - self.mean) / self.spread).to(self.embed.weight.dtype)
        cells = pixels.unflatten(1, (-1, CELL)).unflatten(3, (-1, CELL)).transpose(2, 3).flatten(3)
        grid = cells.shape[1:3]
        places = self._resampled if torch.compiler.is_exporting() else self._remembered
        tokens = (self.embed(cells) + places(grid)).flatten(1, 2)
        tokens = torch.cat([self.prefix.expand(len(tokens), -1, -1), tokens], 1).to(self.dtype)
        tapped = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPPED:
                tapped.append(self.norm(tokens[:, len(self.prefix) :]))
        return torch.cat(tapped, dim=2).unflatten(1, grid)
