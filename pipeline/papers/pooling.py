"""Max pooling of a map's windows over grids: Fast R-CNN's one, or SPPnet's pyramid of them.

Bin i of n over w cells runs from floor(i * w / n) to before ceil((i + 1) * w / n), in both.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def windows(boxes: np.ndarray, stride: int, rows: int, columns: int, inward: bool) -> np.ndarray:
    """The cells under boxes given in pixels, as whole (x1, y1, x2, y2), never empty.

    Cell i is centred on pixel `i * stride`. Fast R-CNN takes the nearest cell to a box's first
    and last pixel; SPPnet rounds `inward`, and takes the middle where the two ends cross.
    """
    first, last = boxes[:, :2] / stride, (boxes[:, 2:] - 1) / stride
    if inward:
        low, high = np.floor(first) + 1, np.ceil(last) - 1
        middle = np.floor((first + last) / 2 + 0.5)
        low, high = np.where(low > high, middle, low), np.where(low > high, middle, high)
    else:
        low, high = np.floor(first + 0.5), np.floor(last + 0.5)
    low = low.clip(0, [columns - 1, rows - 1])
    return np.hstack([low, high.clip(low, [columns - 1, rows - 1]) + 1]).astype(int)


def pool_windows(cells: Tensor, boxes: np.ndarray, grids: list[int]) -> Tensor:
    """From `cells` (1, channels, rows, columns) to (n, channels * all bins), grid after grid."""
    source = _poolable(cells).contiguous(memory_format=torch.channels_last)
    pooled = [_MaxPool.apply(source, boxes.tolist(), grid).flatten(1) for grid in grids]
    return torch.cat(pooled, dim=1).to(cells.device)


def pool_whole(maps: Tensor, grid: int) -> Tensor:
    """A warped region's pool5. At 227 pixels these are AlexNet's and VGG16's own windows."""
    return functional.adaptive_max_pool2d(_poolable(maps), grid).flatten(1).to(maps.device)


def _poolable(maps: Tensor) -> Tensor:
    """MPS does not pool by these bins where the grid does not divide the window."""
    return maps.cpu() if maps.device.type == "mps" else maps


class _MaxPool(torch.autograd.Function):
    """Plain slices would give each window a gradient of the whole map's size; these share one."""

    @staticmethod
    def forward(context: Any, cells: Tensor, boxes: list[list[int]], grid: int) -> Tensor:
        pooled = [
            functional.adaptive_max_pool2d(cells[..., y1:y2, x1:x2], grid, return_indices=True)
            for x1, y1, x2, y2 in boxes
        ]
        context.shape, context.boxes = cells.shape, boxes
        context.winners = [indices for _, indices in pooled]
        return torch.cat([values for values, _ in pooled])

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[Tensor, None, None]:
        _, channels, rows, columns = context.shape
        total = gradients.new_zeros(rows, columns, channels, dtype=torch.float32)
        by_window = gradients.float().permute(0, 2, 3, 1).reshape(len(gradients), -1, channels)
        for box, winners, gradient in zip(context.boxes, context.winners, by_window, strict=True):
            window = total[box[1] : box[3], box[0] : box[2]]
            spread = total.new_zeros(window.shape[0] * window.shape[1], channels)
            spread.scatter_add_(0, winners.permute(0, 2, 3, 1).reshape(-1, channels), gradient)
            window += spread.view_as(window)
        return total.permute(2, 0, 1)[None].to(gradients.dtype), None, None
