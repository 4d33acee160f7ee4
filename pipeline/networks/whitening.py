"""From a cached map to the network's input: fewer, evener channels, and edges between cells."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.feature_map import DETAIL, TAPS, FeatureMap

WIDTHS = (64, 64, 256)  # principal components kept of each tap
SHALLOW = sum(WIDTHS[:-1])
COMPONENTS = sum(WIDTHS)
POWER = 0.5  # 1 would give all components the same variance; 0 leaves them as they are
DISTANCES = (1, 2)
# For the shallow and the deep components, at each distance: left, right, above, below.
AFFINITIES = 2 * len(DISTANCES) * 4
COARSE = COMPONENTS + AFFINITIES
CHANNELS = COARSE + 3 * DETAIL**2  # the last are the cell's pixels, row by row
SAMPLE_IMAGES = 200
SAMPLE_CELLS = 100  # per image, and more where images are few


class Whitening(nn.Module):
    """Each tap's principal components, partly whitened; then the cells' likeness to neighbours,
    and their pixels."""

    mean: Tensor
    basis: Tensor  # (channels of a tap, COMPONENTS): the taps' bases side by side
    colour: Tensor  # (2, 3): the pixels' mean and spread

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("basis", torch.zeros(channels // TAPS, COMPONENTS))
        self.register_buffer("colour", torch.zeros(2, 3))

    @staticmethod
    def of(weights: Arrays) -> "Whitening":
        whitening = Whitening(len(weights["mean"]))
        whitening.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return whitening

    def fit(self, maps: Iterable[FeatureMap], count: int, random: np.random.Generator) -> None:
        """Fit on cells drawn from `count` maps."""
        per_image = SAMPLE_CELLS * max(1, SAMPLE_IMAGES // count)
        drawn, colours = [], []
        for found in maps:
            codes, pixels = found.codes.reshape(-1, len(found.steps)), found.pixels.reshape(-1, 3)
            drawn.append(codes[random.permutation(len(codes))[:per_image]] * found.steps)
            colours.append(pixels[random.integers(len(pixels), size=per_image)])
        spread, mean = torch.std_mean(torch.from_numpy(np.concatenate(colours)).float(), dim=0)
        self.colour = torch.stack([mean, spread + 1])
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

    def read(self, found: FeatureMap) -> Tensor:
        arrays = found.codes, found.steps, found.pixels
        return self(*(torch.from_numpy(array).to(self.mean.device) for array in arrays))

    def forward(self, codes: Tensor, steps: Tensor, pixels: Tensor) -> Tensor:
        """From the parts of a `FeatureMap` to shape (rows, columns, CHANNELS).

        The steps and the mean go into the small bases, which spares two passes over the map.
        """
        rows, columns = codes.shape[:2]
        by_tap = codes.chunk(TAPS, dim=2), steps.chunk(TAPS), self.mean.chunk(TAPS)
        *shallow, deep = (
            functional.linear(tap.to(basis), (basis * step[:, None]).to(basis).T, -mean @ basis)
            for tap, step, mean, basis in zip(*by_tap, self.basis.split(WIDTHS, dim=1), strict=True)
        )
        pixels = pixels.to(deep)
        parts = [torch.cat(shallow, dim=2), deep]
        pixels = ((pixels - self.colour[0]) / self.colour[1]).view(rows, DETAIL, columns, -1)
        return torch.cat([*parts, *map(_affinities, parts), pixels.transpose(1, 2).flatten(2)], 2)


def mirror(cells: Tensor) -> Tensor:
    """The input for the map flipped from left to right."""
    flipped = cells.flip(1)
    sideways = flipped[..., COMPONENTS:COARSE].unflatten(2, (-1, 4))[..., :2]
    pixels = flipped[..., COARSE:].unflatten(2, (DETAIL, DETAIL, 3))
    for part in sideways, pixels:
        part.copy_(part.flip(3))
    return flipped


def _affinities(cells: Tensor) -> Tensor:
    """Cosines to the neighbours, spread to about unit variance. Past the border they are 0."""
    unit, reach = functional.normalize(cells, dim=2), max(DISTANCES)
    rows, columns = cells.shape[:2]
    padded = functional.pad(unit, (0, 0, 0, reach, 0, reach))
    cosines = []
    for step in DISTANCES:
        right = (unit * padded.narrow(0, 0, rows).narrow(1, step, columns)).sum(dim=2)
        below = (unit * padded.narrow(0, step, rows).narrow(1, 0, columns)).sum(dim=2)
        left = functional.pad(right, (step, 0)).narrow(1, 0, columns)
        above = functional.pad(below, (0, 0, step, 0)).narrow(0, 0, rows)
        cosines += [left, right, above, below]
    return (torch.stack(cosines, dim=2) - 0.6) * 4
