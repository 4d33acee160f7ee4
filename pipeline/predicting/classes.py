"""A model's class names, as the user's files and options refer to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from rcnn.pipeline.data.text import tidy

Id = TypeVar("Id")


def match_classes(classes: Sequence[str], ids: Mapping[str, Id]) -> tuple[dict[str, Id], list[str]]:
    """Each class's id, and the classes with none. Letter case counts only if both are listed."""
    folded = {name.casefold(): id_ for name, id_ in reversed(list(ids.items()))}
    found = {
        name: ids.get(tidy(name), folded[key])
        for name in classes
        if (key := tidy(name).casefold()) in folded
    }
    return found, [name for name in classes if name not in found]


def class_thresholds(
    given: Iterable[tuple[str | None, float]], classes: Sequence[str]
) -> dict[str, float]:
    """Thresholds by class; one with no name is for every class that has none of its own."""
    values = dict(given)
    general = dict.fromkeys(classes, values[None]) if None in values else {}
    return general | {name: value for name, value in values.items() if name is not None}
