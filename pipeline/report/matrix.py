"""The confusion matrix, cut down to a size that can be read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

MAX_CLASSES = 24


@dataclass(frozen=True)
class Matrix:
    """Labelled classes down and detected ones across.

    After the classes in `names` come all the `others` as one, if there are any, and then nothing.
    """

    names: list[str]
    others: int
    counts: list[list[int]]


def matrix(cells: Mapping[tuple[str | None, str | None], int], limit: int = MAX_CLASSES) -> Matrix:
    """From `Outcomes.confusions`. Of more than `limit` classes, the most mixed up are named."""
    mixed: Counter[str] = Counter()
    for (label, detected), count in cells.items():
        for name in filter(None, (label, detected)):
            mixed[name] += count if label and detected and label != detected else 0
    names = sorted(sorted(mixed, key=lambda name: (-mixed[name], name))[:limit])
    others = len(mixed) - len(names)
    places = {name: place for place, name in enumerate(names)} | {None: -1}
    counts = np.zeros((len(names) + bool(others) + 1,) * 2, int)
    for (label, detected), count in cells.items():
        counts[places.get(label, -2), places.get(detected, -2)] += count
    return Matrix(names, others, counts.tolist())
