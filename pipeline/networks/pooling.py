"""Means of a map over boxes, as matrix products.

The map is read as bilinear between the cells' centres, and as zero outside; a bin's mean is then
separable and exact (Jiang et al. 2018). Boxes are in cells, and carry no gradient.
"""

import torch
from torch import Tensor

MIN_SIDE = 0.01  # in cells; under this, float32 cannot tell the edges of bins apart


def pool_bins(cells: Tensor, boxes: Tensor, bins: int, growth: float) -> Tensor:
    """Means over a grid on each box, grown about its centre, shape (n, bins, bins, channels).

    Args:
        cells: (rows, columns, channels).
        boxes: (n, 4) float32.
    """
    rows, columns, channels = cells.shape
    across, down = _weights(boxes, columns, rows, bins, growth, cells.dtype)
    strips = down.reshape(-1, rows) @ cells.reshape(rows, -1)
    return across[:, None] @ strips.view(boxes.shape[0], bins, columns, channels)


def pool_mean(cells: Tensor, boxes: Tensor) -> Tensor:
    """The mean over the part of each box that the map covers, shape (n, channels)."""
    rows, columns, _ = cells.shape
    across, down = _weights(boxes, columns, rows, 1, 1, torch.float32)
    across, down = (part / part.sum(dim=2, keepdim=True).clamp(min=1e-6) for part in (across, down))
    return (down.transpose(1, 2) * across).flatten(1).to(cells.dtype) @ cells.flatten(0, 1)


def _weights(
    boxes: Tensor, columns: int, rows: int, bins: int, growth: float, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Each column's and each row's weight in each bin: (n, bins, columns) and (n, bins, rows)."""
    centres = (boxes[:, :2, None, None] + boxes[:, 2:, None, None]) / 2
    sizes = (boxes[:, 2:, None, None] - boxes[:, :2, None, None]).clamp(min=MIN_SIDE) * growth
    edges = centres + sizes * torch.linspace(-0.5, 0.5, bins + 1, device=boxes.device)[:, None]
    cells = torch.arange(max(columns, rows), device=boxes.device) + 0.5
    reach = (edges - cells).clamp_(-1, 1)
    integrals = torch.addcmul(reach, reach, reach.abs(), value=-0.5)  # of the tent 1 - |t|
    weights = (integrals.diff(dim=2) * (bins / sizes)).to(dtype)
    return weights[:, 0, :, :columns], weights[:, 1, :, :rows]
