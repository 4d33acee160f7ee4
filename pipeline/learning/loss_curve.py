"""The losses of a training run, averaged down to a curve that can be plotted."""

import numpy as np

from rcnn.pipeline.arrays import Arrays

POINTS = 100
PREFIX = "losses."


class LossCurve:
    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.sums = np.zeros((min(steps, POINTS), 4))  # the count, the step, and the two losses

    def add(self, step: int, rpn: float, head: float) -> None:
        self.sums[step * len(self.sums) // self.steps] += 1, step + 1, rpn, head

    def arrays(self) -> Arrays:
        """The means of `step`, `rpn` and `head` over equal stretches, named with PREFIX."""
        means = (self.sums[:, 1:] / self.sums[:, :1]).T
        return {
            PREFIX + name: row for name, row in zip(("step", "rpn", "head"), means, strict=True)
        }


def split_off(arrays: Arrays) -> tuple[Arrays, Arrays]:
    """A trainer's result as its weights and its curve."""
    curve = {k.removeprefix(PREFIX): v for k, v in arrays.items() if k.startswith(PREFIX)}
    return {k: v for k, v in arrays.items() if not k.startswith(PREFIX)}, curve
