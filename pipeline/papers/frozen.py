"""Pretrained convolutions, run once on each image so that its maps can be cached."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.networks.device import Hardware, torch_threads
from rcnn.pipeline.papers.backbones import Convolutions
from rcnn.pipeline.papers.network import storable_maps
from rcnn.pipeline.papers.resizing import scaled_size
from rcnn.pipeline.parallel import Item, thread_map
from rcnn.pipeline.settings.papers import PaperMaps

Maps = SimpleNamespace  # like a `FeatureMap`, it has its arrays as attributes


class FrozenConvolutions:
    def __init__(self, settings: PaperMaps, weights: Path, hardware: Hardware) -> None:
        self.settings, self.hardware = settings, hardware
        self.convolutions = Convolutions(settings)
        self.convolutions.load_pretrained(weights, [])
        hardware.for_inference(self.convolutions)

    def map_bytes(self, width: int, height: int) -> int:
        """About the size of an image's maps."""
        limit = self.settings.max_side
        sizes = [scaled_size(width, height, side, limit) for side in self.settings.scales]
        cells = np.ceil(np.array(sizes) / self.convolutions.stride).prod(axis=1).sum()
        return int(cells) * self.convolutions.channels * 2

    def stream(self, load: Callable[[Item], Photo], items: Iterable[Item]) -> Iterator[Maps]:
        """The maps of `load(item)` for each item, in order, an image per core."""

        def maps(item: Item) -> Maps:
            image = load(item).full()
            with self.hardware.turn(), torch.inference_mode(), self.hardware.autocast():
                return Maps(**storable_maps(self.convolutions, image, self.settings))

        with torch_threads(1):
            yield from thread_map(maps, items)
