"""Means of a map over boxes, as matrix products.

The map is read as bilinear between the cells' centres, and as zero outside; a bin's mean is then
separable and exact (Jiang et al. 2018). Boxes are in cells, and carry no gradient.
"""

import torch
from torch import Tensor

MIN_SIDE = 0.01  # in cells; a bin's width divides, and float32 must tell its edges apart


class Grids:
    """An even number of `bins` each way on each box, grown about its centre, in maps like `cells`.

    Along each axis they go from one side to the centre, and then from the other side to the centre,
    so that all four sides are read from the outside in.
    """

    def __init__(self, cells: Tensor, boxes: Tensor, bins: int, growth: float) -> None:
        half = torch.linspace(growth / 2, 0, bins // 2 + 1, device=boxes.device)
        shares = _shares(cells, boxes, torch.stack([-half, half]))
        self.across, self.down = (part.to(cells.dtype) for part in shares)

    def pool(self, cells: Tensor) -> Tensor:
        """From (rows, columns, channels) to (n, bins, bins, channels)."""
        rows, columns, channels = cells.shape
        strips = self.down.reshape(-1, rows) @ cells.reshape(rows, -1)
        return self.across[:, None] @ strips.view(*self.down.shape[:2], columns, channels)

    def pool_own(self, planes: Tensor) -> Tensor:
        """From a plane for each box, (n, rows, columns), to (n, bins, bins)."""
        return self.down @ planes @ self.across.transpose(1, 2)


def pool_mean(cells: Tensor, boxes: Tensor) -> Tensor:
    """The mean over the part of each box that the map covers, shape (n, channels)."""
    shares = _shares(cells, boxes, boxes.new_tensor([[-0.5, 0.5]]))
    across, down = (part / part.sum(dim=2, keepdim=True).clamp(min=1e-6) for part in shares)
    return (down.transpose(1, 2) * across).flatten(1).to(cells.dtype) @ cells.flatten(0, 1)


def _shares(cells: Tensor, boxes: Tensor, marks: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's and each row's weight in each bin: (n, bins, columns) and (n, bins, rows).

    Bins lie between neighbours in each row of `marks`, which count a box's side from its centre.
    """
    rows, columns, _ = cells.shape
    low, high = boxes[..., None, None, None].chunk(2, dim=1)
    spans = (high - low).clamp(min=MIN_SIDE) * marks[..., None]
    centres = torch.arange(max(columns, rows), device=boxes.device) + 0.5
    reach = ((low + high) / 2 + spans - centres).clamp_(-1, 1)
    integrals = torch.addcmul(reach, reach, reach.abs(), value=-0.5)  # of the tent 1 - |t|
    shares = (integrals.diff(dim=3) / spans.diff(dim=3)).flatten(2, 3)
    return shares[:, 0, :, :columns], shares[:, 1, :, :rows]
