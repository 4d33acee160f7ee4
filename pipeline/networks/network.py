"""The small network that is trained on the cached maps: a trunk, an RPN and a head.

It takes one image at a time. Boxes are in cells: (0, 0, columns, rows) is the whole image.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rcnn.pipeline.boxes import OFFSET_UNITS, clip
from rcnn.pipeline.networks.pooling import pool_bins, pool_mean
from rcnn.pipeline.networks.whitening import CHANNELS, COMPONENTS, SHALLOW, WIDTHS
from rcnn.pipeline.nms import nms

TRUNK = 96  # channels
DILATIONS = (1, 2, 4, 1)
POOLED = 48  # channels in each bin
BINS = 7
GROWTH = 1.4  # the bins cover the box grown by this factor
HIDDEN = 256
PRIOR_LOGIT = -4  # where scores start, since nearly all regions are background
RPN_NMS_IOU = 0.75


class Scene(NamedTuple):
    """What the trunk and the RPN make of one map."""

    local: Tensor  # (rows, columns, POOLED), for the bins
    deep: Tensor  # (rows, columns, components of the last tap), as given
    logits: Tensor  # (cells,) float32: each cell's guess of its box's IoU with an object
    boxes: Tensor  # (cells, 4) float32

    def proposals(self, count: int) -> np.ndarray:
        """The best boxes after NMS, cut to the image."""
        rows, columns = self.local.shape[:2]
        boxes = clip(self.boxes.numpy(force=True), columns, rows)
        return boxes[nms(boxes, self.logits.numpy(force=True), RPN_NMS_IOU, limit=count)]


class Verdicts(NamedTuple):
    """What the head makes of some regions."""

    vectors: Tensor  # (n, n_features): the last hidden layer, then the box's mean of the last tap
    logits: Tensor  # (n, n_classes) float32
    offsets: Tensor  # (n, 4) float32, as in `boxes.encode`


def cell_centres(rows: int, columns: int) -> np.ndarray:
    """(x, y) of each cell, row by row, shape (rows * columns, 2)."""
    return np.indices((rows, columns), np.float32)[::-1].reshape(2, -1).T + 0.5


class Block(nn.Module):
    """A residual 3 x 3 convolution on (rows, columns, channels)."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(TRUNK)
        self.kernel = nn.Linear(9 * TRUNK, TRUNK)  # a matrix, for the optimiser's sake

    def forward(self, cells: Tensor) -> Tensor:
        active = functional.gelu(self.norm(cells))[None].permute(0, 3, 1, 2)
        kernel = self.kernel.weight.view(TRUNK, 3, 3, TRUNK).permute(0, 3, 1, 2)
        mixed = functional.conv2d(active, kernel, self.kernel.bias, 1, self.dilation, self.dilation)
        return cells + mixed.permute(0, 2, 3, 1).squeeze(0)


class Network(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stem = nn.Linear(CHANNELS, TRUNK)
        self.blocks = nn.Sequential(*map(Block, DILATIONS))
        self.norm = nn.LayerNorm(TRUNK)
        self.rpn = nn.Linear(TRUNK, 5)  # a logit, and the logarithms of distances to four sides
        self.narrow = nn.Linear(TRUNK, POOLED)
        self.from_bins = nn.Linear(BINS * BINS * POOLED, HIDDEN)
        self.from_mean = nn.Linear(WIDTHS[-1], HIDDEN, bias=False)
        self.from_shape = nn.Linear(6, HIDDEN, bias=False)
        self.hidden = nn.Linear(HIDDEN, HIDDEN)
        self.classify = nn.Linear(HIDDEN + WIDTHS[-1], classes)
        self.refine = nn.Linear(HIDDEN, 4)
        with torch.no_grad():
            self.rpn.weight *= 0.1
            self.rpn.bias[0], self.rpn.bias[1:] = PRIOR_LOGIT, 1.2
            self.classify.weight[:, HIDDEN:] = 0
            self.classify.bias[:] = PRIOR_LOGIT
            self.refine.weight *= 0.1
            self.refine.bias[:] = 0

    def hidden_matrices(self) -> list[Tensor]:
        """The weights between wide layers, as against the outputs', the biases and the norms."""
        layers = [self.stem, self.narrow, self.from_bins, self.from_mean, self.hidden]
        kernels = [block.kernel for block in self.modules() if isinstance(block, Block)]
        return [layer.weight for layer in layers + kernels]

    def survey(self, cells: Tensor) -> Scene:
        """Run the trunk and the RPN on the output of `Whitening`."""
        trunk = functional.gelu(self.norm(self.blocks(self.stem(cells))))
        logits, sides = self.rpn(trunk).float().flatten(0, 1).split([1, 4], dim=1)
        before, after = sides.clamp(-3, 9).exp().chunk(2, dim=1)
        centres = torch.from_numpy(cell_centres(*cells.shape[:2])).to(cells.device)
        boxes = torch.cat([centres - before, centres + after], dim=1)
        deep = cells[..., SHALLOW:COMPONENTS].contiguous()
        return Scene(self.narrow(trunk), deep, logits.squeeze(1), boxes)

    def judge(self, scene: Scene, regions: np.ndarray, dropout: Tensor | None = None) -> Verdicts:
        """Run the head on regions that each have an area; `dropout` scales their means."""
        boxes = torch.from_numpy(regions).to(scene.boxes)
        means = pool_mean(scene.deep, boxes)
        hidden = (
            self.from_bins(pool_bins(scene.local, boxes, BINS, GROWTH).flatten(1))
            + self.from_mean(means if dropout is None else means * dropout)
            + self.from_shape(torch.from_numpy(_shapes(regions, *scene.deep.shape[:2])).to(means))
        )
        hidden = functional.gelu(self.hidden(functional.gelu(hidden)))
        vectors = torch.cat([hidden, means], dim=1)
        offsets = self.refine(hidden).float() * boxes.new_tensor(OFFSET_UNITS)
        return Verdicts(vectors, self.classify(vectors).float(), offsets)


def _shapes(regions: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Each region's size, and the room between its sides and the image's, at about unit scale."""
    sizes = np.maximum(regions[:, 2:] - regions[:, :2], 0.05)
    room = np.hstack([regions[:, :2], np.array([columns, rows], np.float32) - regions[:, 2:]])
    return np.hstack([np.log(sizes) - 2, 4 * np.minimum(room / np.tile(sizes, 2), 0.5) - 1])
