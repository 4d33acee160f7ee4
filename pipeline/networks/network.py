"""The small network that is trained on the cached maps: a trunk, an RPN and a head.

A light branch on the pixels gives them detail finer than a cell. It takes one image at a time.
Boxes are in cells: (0, 0, columns, rows) is the whole image.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import OFFSET_UNITS, clip
from rcnn.pipeline.feature_map import DETAIL
from rcnn.pipeline.networks.pooling import Grids, pool_mean
from rcnn.pipeline.networks.whitening import COARSE, COMPONENTS, SHALLOW, WIDTHS
from rcnn.pipeline.nms import nms

FINE = 2  # subcells along a cell's side, in the branch on the pixels
EDGES = 16  # channels of a subcell
TRUNK = 96  # channels
DILATIONS = (1, 2, 4, 1)
POOLED = 48  # channels in each bin
GROWTH = 1.4  # the bins cover the box grown by this factor
BIN = POOLED + EDGES + 1  # channels of a bin; the last is its likeness to the whole box
USUAL_LIKENESS, LIKENESS_GAIN = 0.35, 8  # these spread that cosine to about unit variance
SIDE = 64  # values that describe one side of a box
SIDE_UNIT = 0.1  # of a side's move, over the box's length
HIDDEN = 256
PRIOR_LOGIT = -4  # where scores start, since nearly all regions are background
RPN_NMS_IOU = 0.75
CROP = 8  # the sides of `Scene.around` are multiples, since each new shape costs a compilation


class Scene(NamedTuple):
    """What the trunk and the RPN make of one map."""

    local: Tensor  # (rows, columns, POOLED), for the bins
    fine: Tensor  # (FINE * rows, FINE * columns, EDGES), for the bins too
    deep: Tensor  # (rows, columns, components of the last tap), as given
    logits: Tensor  # (cells,) float32: each cell's guess of its box's IoU with an object
    boxes: Tensor  # (cells, 4) float32
    frame: Tensor  # (4,) float32: the whole image, as a box
    corner: tuple[int, int] | Tensor = (0, 0)  # the (x, y) in it of the three maps' first cell

    def around(self, regions: np.ndarray) -> "Scene":
        """The scene with only the cells that the regions' bins touch, and a few more."""
        (x, y), (right, bottom) = surroundings(regions, self.frame.numpy(force=True))
        local, deep = (cells[y:bottom, x:right].contiguous() for cells in (self.local, self.deep))
        fine = self.fine[FINE * y : FINE * bottom, FINE * x : FINE * right].contiguous()
        return self._replace(local=local, fine=fine, deep=deep, corner=(int(x), int(y)))

    def proposals(self, count: int) -> np.ndarray:
        """The best boxes after NMS, cut to the image."""
        rows, columns = self.deep.shape[:2]
        boxes = clip(self.boxes.numpy(force=True), columns, rows)
        return boxes[nms(boxes, self.logits.numpy(force=True), RPN_NMS_IOU, limit=count)]


class Verdicts(NamedTuple):
    """What the head makes of some regions."""

    vectors: Tensor  # (n, n_features): the last hidden layer, then the box's mean of the last tap
    logits: Tensor  # (n, n_classes) float32
    offsets: Tensor  # (n, 4) float32, as in `boxes.encode`


def surroundings(regions: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (x, y) at which the cells of `Scene.around` start, and those before which they end."""
    reach = (regions[:, 2:] - regions[:, :2]) * (GROWTH - 1) / 2 + 1
    start = np.maximum((regions[:, :2] - reach).min(axis=0), 0).astype(int)
    sides = (((regions[:, 2:] + reach).max(axis=0).astype(int) - start) // CROP + 1) * CROP
    start = np.maximum(np.minimum(start, frame[2:].astype(int) - sides), 0)
    return start, start + sides


def cell_centres(rows: int, columns: int) -> Tensor:
    """(x, y) of each cell, row by row, shape (rows * columns, 2)."""
    y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    return torch.stack([x, y], dim=2).flatten(0, 1) + 0.5


class Convolution(nn.Linear):
    """A 3 x 3 convolution on (rows, columns, channels), held as a matrix for the optimiser."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 1) -> None:
        super().__init__(9 * inputs, outputs)
        self.dilation = dilation

    def forward(self, cells: Tensor) -> Tensor:
        kernel = self.weight.view(self.out_features, 3, 3, -1).permute(0, 3, 1, 2)
        planes = cells[None].permute(0, 3, 1, 2)
        mixed = functional.conv2d(planes, kernel, self.bias, 1, self.dilation, self.dilation)
        return mixed.permute(0, 2, 3, 1).squeeze(0)


class Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(TRUNK)
        self.kernel = Convolution(TRUNK, TRUNK, dilation)

    def forward(self, cells: Tensor) -> Tensor:
        return cells + self.kernel(functional.gelu(self.norm(cells)))


def _split(cells: Tensor, parts: int) -> Tensor:
    """Each cell's channels dealt out to `parts` x `parts` smaller cells."""
    rows, columns = cells.shape[:2]
    dealt = cells.unflatten(2, (parts, parts, -1)).transpose(1, 2)
    return dealt.reshape(rows * parts, columns * parts, -1)


def _join(cells: Tensor, parts: int) -> Tensor:
    """Undoes `_split`."""
    return cells.unflatten(0, (-1, parts)).unflatten(2, (-1, parts)).transpose(1, 2).flatten(2)


class Network(nn.Module):
    def __init__(self, classes: int, blocks: int, bins: int) -> None:
        super().__init__()
        self.bins = bins
        self.edges = Convolution(3 * (DETAIL // FINE) ** 2, EDGES)
        self.detail = Convolution(EDGES, EDGES)
        self.context = nn.Linear(TRUNK, FINE**2 * EDGES)
        self.stem = nn.Linear(COARSE + FINE**2 * EDGES, TRUNK)
        self.blocks = nn.Sequential(*map(Block, DILATIONS[:blocks]))
        self.norm = nn.LayerNorm(TRUNK)
        self.rpn = nn.Linear(TRUNK, 5)  # a logit, and the logarithms of distances to four sides
        self.narrow = nn.Linear(TRUNK, POOLED)
        self.side = nn.Linear(bins // 2 * BIN, SIDE)
        self.move = nn.Linear(SIDE, 1)  # a side outwards
        self.from_sides = nn.Linear(4 * SIDE, HIDDEN)
        self.from_mean = nn.Linear(WIDTHS[-1], HIDDEN, bias=False)
        self.from_shape = nn.Linear(6, HIDDEN, bias=False)
        self.hidden = nn.Linear(HIDDEN, HIDDEN)
        self.classify = nn.Linear(HIDDEN + WIDTHS[-1], classes)
        self.all_classes = nn.Linear(HIDDEN, 1, bias=False)  # spares rare ones learning good boxes
        self.refine = nn.Linear(HIDDEN, 4)
        with torch.no_grad():
            self.rpn.weight *= 0.1
            self.rpn.bias[0], self.rpn.bias[1:] = PRIOR_LOGIT, 1.2
            self.classify.weight[:, HIDDEN:] = 0
            self.classify.bias[:] = PRIOR_LOGIT
            for layer, gain in (self.refine, 0.1), (self.move, 0.3):
                layer.weight *= gain
                layer.bias[:] = 0

    @staticmethod
    def shaped_like(weights: Arrays, classes: int | None = None) -> "Network":
        """An untrained one like these weights, named under "network.", unless in `classes`."""
        blocks = sum(name.endswith(".kernel.bias") for name in weights)
        bins = 2 * weights["network.side.weight"].shape[1] // BIN
        return Network(classes or len(weights["network.classify.bias"]), blocks, bins)

    def hidden_matrices(self) -> list[Tensor]:
        """The weights between wide layers, as against the outputs', the biases and the norms."""
        ends = self.rpn, self.move, self.from_shape, self.classify, self.all_classes, self.refine
        return [m.weight for m in self.modules() if isinstance(m, nn.Linear) and m not in ends]

    def survey(self, cells: Tensor) -> Scene:
        """Run the trunk and the RPN on the output of `Whitening`."""
        pixels = _join(_split(cells[..., COARSE:], DETAIL), DETAIL // FINE)
        edges = functional.gelu(self.edges(pixels))
        inputs = torch.cat([cells[..., :COARSE], _join(edges, FINE)], dim=2)
        trunk = functional.gelu(self.norm(self.blocks(self.stem(inputs))))
        fine = functional.gelu(self.detail(edges) + _split(self.context(trunk), FINE))
        logits, sides = self.rpn(trunk).float().flatten(0, 1).split([1, 4], dim=1)
        before, after = sides.clamp(-3, 9).exp().chunk(2, dim=1)
        centres = cell_centres(*cells.shape[:2]).to(cells.device)
        boxes = torch.cat([centres - before, centres + after], dim=1)
        frame = torch.cat([centres[0] - 0.5, centres[-1] + 0.5])
        deep = cells[..., SHALLOW:COMPONENTS].contiguous()
        return Scene(self.narrow(trunk), fine, deep, logits.squeeze(1), boxes, frame)

    def judge(self, scene: Scene, regions: Tensor, dropout: Tensor | None = None) -> Verdicts:
        """Run the head on regions that each have an area; `dropout` scales their means."""
        boxes = regions - torch.as_tensor(scene.corner).repeat(2).to(regions)
        means = pool_mean(scene.deep, boxes)
        sides = self._sides(self._bins(scene, boxes, means))
        hidden = (
            self.from_sides(sides.flatten(1))
            + self.from_mean(means if dropout is None else means * dropout)
            + self.from_shape(_shapes(regions, scene.frame).to(means))
        )
        hidden = hidden + self.hidden(functional.gelu(hidden))
        hidden = functional.gelu(functional.layer_norm(hidden, [HIDDEN]))
        vectors = torch.cat([hidden, means], dim=1)
        logits = self.classify(vectors) + self.all_classes(hidden)
        before, after = (self.move(sides).float() * SIDE_UNIT).view(-1, 2, 2).unbind(dim=2)
        offsets = self.refine(hidden).float() * boxes.new_tensor(OFFSET_UNITS)
        offsets = offsets + torch.cat([(after - before) / 2, after + before], dim=1)
        return Verdicts(vectors, logits.float(), offsets)

    def _bins(self, scene: Scene, boxes: Tensor, means: Tensor) -> Tensor:
        """(n, bins, bins, BIN), in the order of `Grids`."""
        grids = Grids(scene.local, boxes, self.bins, GROWTH)
        fine = Grids(scene.fine, boxes * FINE, self.bins, GROWTH).pool(scene.fine)
        units = functional.normalize(scene.deep.flatten(0, 1), dim=1)
        cosines = functional.linear(functional.normalize(means, dim=1), units)
        likeness = grids.pool_own(cosines.unflatten(1, scene.deep.shape[:2]))
        likeness = (likeness[..., None] - USUAL_LIKENESS) * LIKENESS_GAIN
        return torch.cat([grids.pool(scene.local), fine, likeness], dim=3)

    def _sides(self, bins: Tensor) -> Tensor:
        """(n, 4, SIDE): left, right, top and bottom.

        One layer reads every half row and half column, so it learns from all of them at once. An
        object touches a side in only one place, so the side takes their greatest answers.
        """
        lines = (grid.reshape(-1, self.side.in_features) for grid in (bins, bins.transpose(1, 2)))
        answers = [self.side(line).view(-1, self.bins, 2, SIDE).amax(dim=1) for line in lines]
        return functional.gelu(torch.cat(answers, dim=1))


def _shapes(regions: Tensor, frame: Tensor) -> Tensor:
    """Each region's size, and the room between its sides and the image's, at about unit scale."""
    sizes = (regions[:, 2:] - regions[:, :2]).clamp(min=0.05)
    room = torch.cat([regions[:, :2] / sizes, (frame[2:] - regions[:, 2:]) / sizes], dim=1)
    return torch.cat([sizes.log() - 2, 4 * room.clamp(max=0.5) - 1], dim=1)
