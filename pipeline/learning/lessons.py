"""What a network is trained on, and in which order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.data.problems import some
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.learning.examples import Example

CURE = "lower the method's finetune.learning_rate."


@dataclass(frozen=True)
class Lessons:
    """The training images. The functions take an image's hash."""

    examples: Sequence[Example]
    classes: int
    image: Callable[[str], np.ndarray]
    maps: Callable[..., Arrays]  # what the `maps` stage cached: the arrays named next, or all
    searched: Callable[[str], np.ndarray]  # its proposals, as fractions of its sides


def showing(seed: int, number: int, count: int) -> tuple[int, np.random.Generator]:
    """Which of `count` is the `number`th shown, and that showing's own random stream."""
    epoch, place = divmod(number, count)
    return _order(seed, epoch, count)[place], _stream(seed, 1, number)


def diverged(step: int, names: list[str]) -> InputError:
    return InputError(f"Training diverged at step {step + 1}, on {some(names)}; {CURE}")


def require_finite(outputs: Arrays) -> Arrays:
    if not all(np.isfinite(array).all() for array in outputs.values()):
        raise InputError(f"The network's outputs overflow, since its training diverged; {CURE}")
    return outputs


def _stream(seed: int, purpose: int, index: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, index)))


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return _stream(seed, 0, epoch).permutation(count)
