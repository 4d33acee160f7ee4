"""The one network of the four papers: convolutions, pooling, fc6, fc7 and the output layers.

Regions are fractions of the image's sides.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import OFFSET_UNITS, scale
from rcnn.pipeline.detection.rules import Architecture
from rcnn.pipeline.papers.backbones import OWN_WIDTH, Convolutions
from rcnn.pipeline.papers.pooling import pool_whole, pool_windows, windows
from rcnn.pipeline.papers.resizing import resize, scaled_size
from rcnn.pipeline.papers.rpn import ProposalNetwork
from rcnn.pipeline.settings.papers import OWN_BINS, PaperMaps

DROPOUT = 0.5  # after the pretrained fc6 and fc7


class Scaled(NamedTuple):
    """An image's map at one scale."""

    cells: Tensor  # (1, channels, rows, columns)
    size: tuple[int, int]  # the scaled image's width and height


def scaled_image(image: np.ndarray, settings: PaperMaps, index: int) -> np.ndarray:
    """The image at one of the scales; for warping, as it is unless it passes `max_side`."""
    height, width = image.shape[:2]
    short = min(width, height) if settings.pooling == "warp" else settings.scales[index]
    return resize(image, scaled_size(width, height, short, settings.max_side))


def run_convolutions(convolutions: Convolutions, pixels: np.ndarray) -> Tensor:
    return convolutions(torch.from_numpy(pixels).to(convolutions.mean.device))


def map_of(convolutions: Convolutions, image: np.ndarray) -> Scaled:
    return Scaled(run_convolutions(convolutions, image[None]), (image.shape[1], image.shape[0]))


def storable_maps(convolutions: Convolutions, image: np.ndarray, settings: PaperMaps) -> Arrays:
    """The maps at all scales, as float16 (rows, columns, channels), and the scales' sizes."""
    count = len(settings.scales)
    maps = [map_of(convolutions, scaled_image(image, settings, i)) for i in range(count)]
    stored = {f"map{i}": found.cells[0].permute(1, 2, 0).half() for i, found in enumerate(maps)}
    sizes = np.array([found.size for found in maps])
    return {"sizes": sizes} | {name: cells.numpy(force=True) for name, cells in stored.items()}


def stored_map(stored: Arrays, index: int) -> Scaled:
    cells = torch.from_numpy(stored[f"map{index}"]).float()
    return Scaled(cells.permute(2, 0, 1)[None], tuple(stored["sizes"][index].tolist()))


class PaperNetwork(nn.Module):
    fc6: nn.Module
    fc7: nn.Module

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.maps = maps = architecture.maps
        self.convolutions = Convolutions(maps)
        channels, stride = self.convolutions.channels, self.convolutions.stride
        width = OWN_WIDTH if maps.backbone in OWN_BINS else maps.fc_width
        self.fc6 = nn.Linear(channels * sum(grid**2 for grid in maps.grids), width)
        self.fc7 = nn.Linear(width, width)
        self.dropout = nn.Dropout(DROPOUT if maps.backbone in OWN_BINS else 0)
        self.classify = _output_layer(width, architecture.classes + 1, 0.01)  # background last
        refines = architecture.refines
        self.refine = _output_layer(width, 4 * architecture.classes, 0.001) if refines else None
        rpn = architecture.rpn
        self.rpn = ProposalNetwork(channels, stride, rpn) if rpn else None

    @torch.no_grad()
    def load_pretrained(self, file: Path) -> None:
        """Where the backbone has no fc6 and fc7, their first units pass on each channel's mean
        over the region's bins, which is close to what its own classifier was fed."""
        fc6, fc7 = (layer for layer in (self.fc6, self.fc7) if isinstance(layer, nn.Linear))
        self.convolutions.load_pretrained(file, [fc6, fc7])
        if self.maps.backbone not in OWN_BINS:
            count, bins = min(self.convolutions.channels, fc6.out_features), self.maps.grids[0] ** 2
            fc6.weight[:count] = 0
            fc6.weight[:count, : count * bins] = torch.eye(count).repeat_interleave(bins, 1) / bins
            nn.init.eye_(fc7.weight)
            fc6.bias.zero_()
            fc7.bias.zero_()

    def pool_warped(self, warped: np.ndarray) -> Tensor:
        return pool_whole(run_convolutions(self.convolutions, warped), self.maps.grids[0])

    def pool_map(self, found: Scaled, regions: np.ndarray) -> Tensor:
        """pool5 of at least one region."""
        rows, columns = found.cells.shape[2:]
        inward, stride = self.maps.pooling == "pyramid", self.convolutions.stride
        boxes = scale(regions, *found.size) - self.convolutions.first_centre
        cells = windows(boxes, stride, rows, columns, inward)
        return pool_windows(found.cells.to(self.convolutions.mean.device), cells, self.maps.grids)

    def layers(self, pool5: Tensor) -> dict[str, Tensor]:
        """Each layer's vectors, `logits` (n, classes + 1), and any `offsets` (n, classes, 4)."""
        fc6 = self.dropout(self.fc6(pool5).relu())
        fc7 = self.dropout(self.fc7(fc6).relu())
        found = {"pool5": pool5, "fc6": fc6, "fc7": fc7, "logits": self.classify(fc7).float()}
        if self.refine:
            offsets = self.refine(fc7).float().unflatten(1, (-1, 4))
            found["offsets"] = offsets * offsets.new_tensor(OFFSET_UNITS)
        return found


def _output_layer(inputs: int, outputs: int, spread: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=spread)
    nn.init.zeros_(layer.bias)
    return layer
