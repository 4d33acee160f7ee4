"""The frozen backbone: from images to feature maps."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor

from rcnn.pipeline.data.photos import Picture, as_photo
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.feature_map import DETAIL, MAX_CODE, MIN_RANGE, TAPS, FeatureMap
from rcnn.pipeline.networks.device import Batch, Hardware, torch_threads
from rcnn.pipeline.networks.dinov2 import Dinov2
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.resolution import CELL, MAX_WHOLE, Axis, Resolution

Item = TypeVar("Item")

ACCELERATOR_BATCH = 32
REDUCING_GAP = 3  # Pillow first averages whole blocks, while the image stays this many times larger


class Resized(NamedTuple):
    """An image stretched to a whole number of cells."""

    pixels: np.ndarray
    grid: tuple[Axis, Axis]


class Backbone:
    """A DINOv2 vision transformer, tapped at half, three quarters and all of its depth."""

    def __init__(
        self, name: str, weights: Path, resolution: Resolution, hardware: Hardware
    ) -> None:
        self.resolution, self.hardware = resolution, hardware
        try:
            self.model = Dinov2(name, safetensors.torch.load_file(weights), hardware)
        except (SafetensorError, KeyError):
            raise InputError(
                f"{weights} does not hold the weights of {name}; "
                f"replace it with model.safetensors of https://huggingface.co/timm/{name}."
            ) from None
        self.model.to(hardware.device)
        self.channels = TAPS * self.model.width
        self.batch = Batch(1 if hardware.device.type == "cpu" else ACCELERATOR_BATCH)

    def map_bytes(self, width: int, height: int) -> int:
        """About the size of an image's map in HDF5."""
        return (self.resolution.cells(width, height) + 8) * (self.channels + 3 * DETAIL**2)

    def resize(self, image: Picture) -> Resized:
        photo = as_photo(image)
        rows, columns = grid = self.resolution.grid(*photo.size)
        size = columns.cells * CELL, rows.cells * CELL
        reduced = photo.reduced(size[0] * size[1])
        stretched = Image.fromarray(reduced.pixels).resize(
            size, Image.Resampling.BICUBIC, reduced.extent, REDUCING_GAP
        )
        return Resized(np.array(stretched), grid)

    def forward(self, resized: list[Resized]) -> list[FeatureMap]:
        """The maps of images that share one grid, in batches that fit the device's memory."""
        return self.batch.run(
            lambda size: [
                found
                for start in range(0, len(resized), size)
                for found in self._maps(resized[start : start + size], size)
            ]
        )

    @torch.inference_mode()
    def _maps(self, resized: list[Resized], at_once: int) -> list[FeatureMap]:
        """Tiles are joined here, so all that follows sees one map, with no seam to cut a box."""
        (rows, columns), device = resized[0].grid, self.hardware.device
        images = torch.from_numpy(np.stack([image.pixels for image in resized])).to(device)
        if rows.tiles == columns.tiles == 1:
            values = self.model(images)
        else:
            shape = len(images), rows.cells, columns.cells, self.channels
            values = torch.empty(shape, dtype=self.model.dtype, device=device)
            tiles = product(range(len(images)), rows.spans(), columns.spans())
            height, width = rows.length * CELL, columns.length * CELL
            while batch := list(islice(tiles, at_once)):
                cut = [
                    images[i, y * CELL :, x * CELL :][:height, :width]
                    for i, (y, _), (x, _) in batch
                ]
                for tile, (i, (y, down), (x, across)) in zip(
                    self.model(torch.stack(cut)), batch, strict=True
                ):
                    values[i, y:, x:][down, across] = tile[down, across]
        small = shrink(images.flatten(0, 1), CELL).to(torch.uint8).unflatten(0, (len(images), -1))
        parts = (part.numpy(force=True) for part in (*_quantised(values), small))
        return list(map(FeatureMap, *parts))

    def stream(
        self, load: Callable[[Item], Picture], items: Iterable[Item]
    ) -> Iterator[FeatureMap]:
        """The map of `load(item)` for each item, in order.

        A CPU takes an image per core. An accelerator takes batches, while the cores decode.
        """
        if self.batch.size == 1:
            with torch_threads(1):
                yield from thread_map(lambda item: self(load(item)), items)
            return
        # The images among which equal shapes are sought; tiles fill a batch by themselves.
        window = 1 if self.resolution.cell_pixels else 4 * self.batch.size
        resized = thread_map(lambda item: self.resize(load(item)), items, ahead=window)
        while images := list(islice(resized, window)):
            by_shape = defaultdict(list)
            for index, image in enumerate(images):
                by_shape[image.grid].append(index)
            maps: dict[int, FeatureMap] = {}
            for indices in by_shape.values():
                with self.hardware.turn():
                    found = self.forward([images[index] for index in indices])
                maps.update(zip(indices, found, strict=True))
            yield from (maps[index] for index in range(len(images)))

    def __call__(self, image: Picture) -> FeatureMap:
        """The map of one RGB image."""
        resized = self.resize(image)
        with self.hardware.turn():
            return self.forward([resized])[0]


def shrink(pixels: Tensor, side: int) -> Tensor:
    """An image of cells of `side` pixels, averaged down to DETAIL a side, and rounded."""
    edges = torch.linspace(0, side, DETAIL + 1, device=pixels.device)[:, None]
    shares = (edges - torch.arange(side, device=pixels.device)).clamp(0, 1).diff(dim=0)
    shares = shares * (DETAIL / side)
    rows, columns = pixels.shape[0] // side, pixels.shape[1] // side
    strips = shares @ pixels.reshape(rows, side, -1).float()
    means = shares @ strips.reshape(-1, side, 3)
    return means.reshape(rows * DETAIL, columns * DETAIL, 3).round()


def _quantised(values: Tensor) -> tuple[Tensor, Tensor]:
    """A batch's codes and steps; see `FeatureMap`. Parts of a large map keep its memory small."""
    parts = values.flatten(1, 2).split(MAX_WHOLE, dim=1)
    steps = torch.stack([part.abs().amax(dim=1) for part in parts]).amax(dim=0).float()
    steps = steps.clamp(min=MIN_RANGE) / MAX_CODE
    codes = torch.cat([(part / steps[:, None]).round_().to(torch.int8) for part in parts], dim=1)
    return codes.view(values.shape), steps
