"""From the names on boxes to a list of classes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rcnn.pipeline.data.checks import Checked
from rcnn.pipeline.data.labels import Objects, Split
from rcnn.pipeline.data.problems import Report, some
from rcnn.pipeline.data.raw import CROWD, DIFFICULT, ClassList, Sheet


def check_declared(sheets: list[Sheet], report: Report) -> None:
    """Report the labels that a given list of classes lacks."""
    known: dict[ClassList, set[str]] = {}
    for sheet in sheets:
        if not sheet.declared:
            continue
        if sheet.declared not in known:
            known[sheet.declared] = {name.casefold() for name in sheet.declared.names.values()}
        for row, label in enumerate(sheet.labels):
            if label.casefold() not in known[sheet.declared]:
                file = report.short(sheet.declared.file)
                message = f"{label!r} is not among the classes in {file}; mend it or add it there."
                sheet.fault("unknown class", message, int(sheet.rows[6 * row + 5]))


def to_split(
    images: Mapping[str, Checked], known: Sequence[str] = (), report: Report | None = None
) -> Split:
    """The images' objects, with the classes that have boxes added to the `known` ones.

    Names that differ only by letter case are one class, unless one list declares both. New
    classes keep the order of their list; the rest are sorted.
    """
    counts = Counter(label for image in images.values() for label in image.labels)
    lists = dict.fromkeys(filter(None, (image.sheet.declared for image in images.values())))
    declared = [list(found.names.values()) for found in lists]
    spelling = _spellings(counts, [known, *declared])
    order = {name: None for names in declared for name in names}
    rank = {name: index for index, name in enumerate(order)}
    new = set(spelling.values()) - set(known)
    classes = [*known, *sorted(new, key=lambda name: (rank.get(name, len(rank)), name))]
    if report:
        for name in (name for name in sorted(counts) if spelling[name] != name):
            message = f"{name!r} ({counts[name]:,} boxes) was taken as {spelling[name]!r}."
            report.add("repair", "class names merged", message)
        if not lists and any(i.sheet.convention.indexed for i in images.values()):
            message = f"no classes.txt or names were found, so the classes are {some(classes)}."
            report.add("warning", "classes without names", message)
    index = {name: position for position, name in enumerate(classes)}
    index = {name: index[spelled] for name, spelled in spelling.items()}
    objects = {
        name: Objects(
            image.boxes,
            np.array([index[label] for label in image.labels], np.int64),
            (image.flags & DIFFICULT) > 0,
            (image.flags & CROWD) > 0,
        )
        for name, image in images.items()
    }
    return Split(classes, objects)


def _spellings(counts: Counter[str], lists: list[Sequence[str]]) -> dict[str, str]:
    """Each name's class: as the first list spells it, or else as most boxes do."""
    usual: dict[str, str] = {}
    distinct: set[str] = set()
    for names in [*lists, None]:
        variants = defaultdict(list)
        for name in names if names is not None else sorted(counts, key=lambda n: (-counts[n], n)):
            variants[name.casefold()].append(name)
            usual.setdefault(name.casefold(), name)
        if names is not None:
            distinct.update(*(group for group in variants.values() if len(set(group)) > 1))
    return {name: name if name in distinct else usual[name.casefold()] for name in counts}
