"""The frozen backbone: from images to feature maps."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.networks.device import Hardware, cpu_features, torch_threads
from rcnn.pipeline.parallel import thread_map

Item = TypeVar("Item")

ACCELERATOR_BATCH = 16


def grid_shape(width: int, height: int, patches: int) -> tuple[int, int]:
    """The (rows, columns) of about `patches` cells that keep the image's proportions."""
    short = max(1, round(math.sqrt(patches * min(width, height) / max(width, height))))
    long = round(patches / short)
    return (short, long) if width >= height else (long, short)


class Backbone:
    """A DINOv2 vision transformer, tapped at half, three quarters and all of its depth."""

    model: Any  # timm's VisionTransformer

    def __init__(self, name: str, weights: Path, patches: int, hardware: Hardware) -> None:
        self.patches, self.hardware = patches, hardware
        with torch.device("meta"):  # skips the random initialisation
            self.model = timm.create_model(name, dynamic_img_size=True)
        try:
            self.model.load_state_dict(safetensors.torch.load(weights.read_bytes()), assign=True)
        except (SafetensorError, RuntimeError):
            raise InputError(
                f"{weights} does not hold the weights of {name}; "
                f"replace it with model.safetensors of https://huggingface.co/timm/{name}."
            ) from None
        self.model.eval().requires_grad_(False).to(hardware.device, hardware.dtype)
        depth = len(self.model.blocks)
        self.taps = [depth // 2 - 1, depth * 3 // 4 - 1, depth - 1]
        self.mean, self.std = (
            255 * torch.tensor(self.model.pretrained_cfg[key], device=hardware.device)
            for key in ("mean", "std")
        )
        on_cpu = hardware.device.type == "cpu"
        self.batch_size = 1 if on_cpu else ACCELERATOR_BATCH
        if on_cpu and hardware.dtype == torch.bfloat16 and "amx_bf16" not in cpu_features():
            for block in self.model.blocks:
                block.attn = HeadwiseAttention(block.attn)

    def map_bytes(self) -> int:
        """About the size of one image's map in HDF5."""
        return (self.patches + 8) * len(self.taps) * self.model.num_features

    def resize(self, image: np.ndarray) -> np.ndarray:
        """An RGB image stretched to a whole number of patches."""
        rows, columns = grid_shape(image.shape[1], image.shape[0], self.patches)
        side = self.model.patch_embed.patch_size[0]
        size = columns * side, rows * side
        return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC, None, 3))

    @torch.inference_mode()
    def forward(self, resized: list[np.ndarray]) -> list[FeatureMap]:
        """The maps of resized images that share one shape."""
        pixels = torch.from_numpy(np.stack(resized)).to(self.hardware.device)
        pixels = ((pixels - self.mean) / self.std).to(self.hardware.dtype).permute(0, 3, 1, 2)
        tapped = self.model.forward_intermediates(
            pixels, self.taps, norm=True, output_fmt="NLC", intermediates_only=True
        )
        values = torch.cat(tapped, dim=2).float()  # (batch, cells, channels)
        steps = values.abs().amax(dim=1).clamp(min=1e-6) / 127
        codes = values.div_(steps[:, None]).round_().to(torch.int8)
        grid = self.model.patch_embed.dynamic_feat_size(pixels.shape[2:])
        pairs = zip(codes.unflatten(1, grid).cpu().numpy(), steps.cpu().numpy(), strict=True)
        return [FeatureMap(*pair) for pair in pairs]

    def stream(
        self, load: Callable[[Item], np.ndarray], items: Iterable[Item]
    ) -> Iterator[FeatureMap]:
        """The map of `load(item)` for each item, in order.

        A CPU takes an image per core. An accelerator takes batches, while the cores decode.
        """
        if self.batch_size == 1:
            with torch_threads(1):
                yield from thread_map(lambda item: self(load(item)), items)
            return
        window = 4 * self.batch_size  # images among which equal shapes are sought
        resized = thread_map(lambda item: self.resize(load(item)), items, ahead=window)
        while images := list(islice(resized, window)):
            by_shape = defaultdict(list)
            for index, image in enumerate(images):
                by_shape[image.shape].append(index)
            maps: dict[int, FeatureMap] = {}
            for indices in by_shape.values():
                for start in range(0, len(indices), self.batch_size):
                    batch = indices[start : start + self.batch_size]
                    maps.update(zip(batch, self.forward([images[i] for i in batch]), strict=True))
            yield from (maps[index] for index in range(len(images)))

    def __call__(self, image: np.ndarray) -> FeatureMap:
        """The map of one RGB image."""
        resized = self.resize(image)
        with self.hardware.turn():
            return self.forward([resized])[0]


class HeadwiseAttention(nn.Module):
    """timm's attention, as plain matrix products, one head at a time.

    On a CPU without AMX, torch's fused attention is no faster in bfloat16 than in float32,
    whereas plain products do use the AVX-512 bfloat16 instructions. One head's scores stay in
    cache, where those of all heads would not.
    """

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.inner = attention

    def forward(self, tokens: Tensor, **_: object) -> Tensor:
        batch, count, width = tokens.shape
        heads = self.inner.num_heads
        qkv = self.inner.qkv(tokens).view(batch, count, 3, heads, -1)
        mixed = [
            ((query * self.inner.scale) @ key.T).softmax(dim=1) @ value
            for image in qkv.permute(0, 3, 2, 1, 4)
            for query, key, value in image
        ]
        joined = torch.stack(mixed, dim=1).view(count, batch, width).transpose(0, 1)
        return self.inner.proj(joined)
