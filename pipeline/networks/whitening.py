"""From a cached map to the network's input: fewer, evener channels, and edges between cells."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rcnn.pipeline.feature_map import TAPS, FeatureMap

WIDTHS = (64, 64, 256)  # principal components kept of each tap
SHALLOW = sum(WIDTHS[:-1])
COMPONENTS = sum(WIDTHS)
POWER = 0.5  # 1 would give all components the same variance; 0 leaves them as they are
DISTANCES = (1, 2)
# For the shallow and the deep components, at each distance: left, right, above, below.
AFFINITIES = 2 * len(DISTANCES) * 4
CHANNELS = COMPONENTS + AFFINITIES
SAMPLE_IMAGES = 500
SAMPLE_CELLS = 40  # per image, and more where images are few


class Whitening(nn.Module):
    """Each tap's principal components, partly whitened; then the cells' likeness to neighbours."""

    mean: Tensor
    basis: Tensor  # (channels of a tap, COMPONENTS): the taps' bases side by side

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("basis", torch.zeros(channels // TAPS, COMPONENTS))

    def fit(self, maps: Iterable[FeatureMap], count: int, random: np.random.Generator) -> None:
        """Fit on cells drawn from `count` maps."""
        per_image = SAMPLE_CELLS * max(1, SAMPLE_IMAGES // count)
        drawn = [
            random.permutation(found.codes.reshape(-1, len(found.steps)))[:per_image] * found.steps
            for found in maps
        ]
        cells = torch.from_numpy(np.concatenate(drawn))
        self.mean = cells.mean(dim=0)
        bases = []
        for tap, width in zip(cells.sub_(self.mean).chunk(TAPS, dim=1), WIDTHS, strict=True):
            variances, axes = torch.linalg.eigh((tap.T @ tap).double() / len(tap))  # rising
            # The floor keeps directions that a few plain images never take from being blown up.
            variances = variances[-width:].clamp(min=1e-4 * variances[-1].item() + 1e-6)
            gains = variances ** (-POWER / 2)
            bases.append(axes[:, -width:] * gains / (variances * gains**2).mean().sqrt())
        self.basis = torch.cat(bases, dim=1).float()

    def forward(self, found: FeatureMap) -> Tensor:
        """Shape (rows, columns, CHANNELS)."""
        values = torch.from_numpy(found.codes).to(self.mean)
        values.mul_(torch.from_numpy(found.steps).to(self.mean)).sub_(self.mean)
        pairs = zip(values.chunk(TAPS, dim=2), self.basis.split(WIDTHS, dim=1), strict=True)
        *shallow, deep = (tap.contiguous() @ basis for tap, basis in pairs)
        parts = [torch.cat(shallow, dim=2), deep]
        return torch.cat([*parts, *map(_affinities, parts)], dim=2)


def mirror(cells: Tensor) -> Tensor:
    """The input for the map flipped from left to right."""
    flipped = cells.flip(1)
    sideways = flipped[..., COMPONENTS:].unflatten(2, (-1, 4))[..., :2]
    sideways.copy_(sideways.flip(3))
    return flipped


def _affinities(cells: Tensor) -> Tensor:
    """Cosines to the neighbours, spread to about unit variance. Past the border they are 0."""
    unit = functional.normalize(cells, dim=2)
    rows, columns = cells.shape[:2]
    cosines = cells.new_zeros(rows, columns, len(DISTANCES), 4)
    for i, step in enumerate(DISTANCES):
        across = (unit[:, step:] * unit[:, :-step]).sum(dim=2)
        down = (unit[step:] * unit[:-step]).sum(dim=2)
        cosines[:, step:, i, 0], cosines[:, :-step, i, 1] = across, across
        cosines[step:, :, i, 2], cosines[:-step, :, i, 3] = down, down
    return (cosines.flatten(2) - 0.6) * 4
