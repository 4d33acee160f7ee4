"""Faster R-CNN's region proposal network. Boxes are in pixels of the scaled image."""

from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from rcnn.pipeline.boxes import clip, decode
from rcnn.pipeline.nms import nms
from rcnn.pipeline.settings.papers import Rpn

BASE = 16  # the paper rounds each anchor's shape at this size, and then scales it
MAX_WIDTH = 512
MIN_SIDE = 8  # the paper drops sides under 16 pixels of the original image, whatever its size
CANDIDATES_PER_BOX = 6  # that reach NMS: 12,000 for 2,000 in the paper, and at least 6,000
MIN_CANDIDATES = 6000


def anchor_grid(settings: Rpn, rows: int, columns: int, stride: int) -> np.ndarray:
    """Every anchor, cell by cell along the rows; within a cell, by ratio and then by size."""
    ratios = np.array(settings.ratios)
    widths = np.round(BASE / np.sqrt(ratios))
    shapes = np.column_stack([widths, np.round(widths * ratios)])
    halves = (shapes[:, None] * np.array(settings.sizes)[:, None] / BASE / 2).reshape(-1, 2)
    centres = (np.indices((rows, columns))[::-1].reshape(2, -1).T[:, None] + 0.5) * stride
    return np.concatenate([centres - halves, centres + halves], 2, dtype=np.float32).reshape(-1, 4)


class Guesses(NamedTuple):
    """The RPN's output on one image."""

    anchors: np.ndarray  # (n, 4)
    logits: Tensor  # (n,); the paper's two-way softmax is the sigmoid of one
    offsets: Tensor  # (n, 4)

    def proposals(self, size: tuple[int, int], nms_iou: float, count: int) -> np.ndarray:
        """The best boxes after NMS, cut to the image. They carry no gradient."""
        boxes = clip(decode(self.anchors, self.offsets.numpy(force=True)), *size)
        logits = self.logits.numpy(force=True)
        kept = np.flatnonzero((boxes[:, 2:] - boxes[:, :2] >= MIN_SIDE).all(axis=1))
        kept = kept[np.argsort(-logits[kept], kind="stable")]
        kept = kept[: max(MIN_CANDIDATES, CANDIDATES_PER_BOX * count)]
        return boxes[kept[nms(boxes[kept], logits[kept], nms_iou, limit=count)]]


class ProposalNetwork(nn.Module):
    def __init__(self, channels: int, stride: int, settings: Rpn) -> None:
        super().__init__()
        self.stride, self.settings = stride, settings
        width, shapes = min(channels, MAX_WIDTH), len(settings.sizes) * len(settings.ratios)
        self.hidden = nn.Conv2d(channels, width, 3, padding=1)
        self.output = nn.Linear(width, 5 * shapes)
        for name, weight in self.named_parameters():
            nn.init.normal_(weight, std=0.01 if name.endswith("weight") else 0)

    def forward(self, cells: Tensor) -> Guesses:
        """`cells` has shape (1, channels, rows, columns)."""
        anchors = anchor_grid(self.settings, cells.shape[2], cells.shape[3], self.stride)
        return Guesses(anchors, *self.guess(cells))

    def guess(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Each anchor's logit and offsets."""
        hidden = self.hidden(cells.to(self.hidden.weight.device)).relu()
        guessed = self.output(hidden.permute(0, 2, 3, 1)).float().reshape(-1, 5)
        return guessed[:, 0], guessed[:, 1:]
