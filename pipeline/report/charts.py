"""The geometry of line charts, in the units of the SVG that the template draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

MAX_TICKS = 6


@dataclass(frozen=True)
class Axes:
    """A plot area whose axes run from 0 to the last of their ticks. In SVG, y runs downwards."""

    width: int
    height: int
    x_ticks: Sequence[float] = (0, 0.25, 0.5, 0.75, 1)
    y_ticks: Sequence[float] = (0, 0.25, 0.5, 0.75, 1)

    def x(self, value: float) -> float:
        return round(float(value) / self.x_ticks[-1] * self.width, 1)

    def y(self, value: float) -> float:
        return round((1 - float(value) / self.y_ticks[-1]) * self.height, 1)

    def line(self, xs: ArrayLike, ys: ArrayLike) -> str:
        """The `points` of a polyline, without those that are not finite or add nothing."""
        points = np.column_stack([xs, ys])
        points = points[np.isfinite(points).all(axis=1)]
        level = points[1:, 1] == points[:-1, 1]
        points = np.delete(points, 1 + np.flatnonzero(level[1:] & level[:-1]), axis=0)
        return " ".join(f"{self.x(x):g},{self.y(y):g}" for x, y in points)


def ticks(values: ArrayLike, whole: bool = False) -> list[float]:
    """Round numbers from 0 to at least the largest finite value; if `whole`, whole ones."""
    values = np.asarray(values, float)
    top = float(values[np.isfinite(values)].max(initial=0)) or 1
    unit = 10.0 ** math.floor(math.log10(top / MAX_TICKS))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * MAX_TICKS >= top)
    step = max(step, 1) if whole else step
    return [round(step * index, 12) for index in range(math.ceil(top / step) + 1)]
