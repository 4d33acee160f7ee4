"""LabelMe: one JSON file per image, with shapes in pixels and perhaps the image itself."""

import math
import os
from collections import defaultdict
from functools import partial
from typing import Any

from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.layout import SingleFiles
from rcnn.pipeline.data.lookup import stem
from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.data.raw import DIFFICULT, Convention, Parts, Sheet, bounds
from rcnn.pipeline.data.text import flag, load_json, number, peek, quote, scalar

SUFFIXES = (".json",)
CONVENTION = Convention("shape")
_NO_AREA = ("point", "points", "line", "linestrip")


def claim(folder: Folder, files: list[str]) -> list[str]:
    ours = any(b'"shapes"' in ends or b'"imagepath"' in ends for ends in map(peek, files))
    return files if ours else []


def read(folder: Folder, claimed: list[str]) -> Parts:
    return SingleFiles(folder, claimed, CONVENTION, partial(_parse, folder)).parts()


def _parse(folder: Folder, sheet: Sheet) -> bool:
    content = load_json(sheet.source, folder.report)
    if not isinstance(content, dict) or not {"shapes", "imagePath"} & content.keys():
        return False
    shapes = content.get("shapes")
    if not isinstance(shapes, list) or not all(isinstance(shape, dict) for shape in shapes):
        raise FileError(sheet.source, 'needs a list of objects under "shapes".')
    sheet.declared = folder.class_list(os.path.dirname(sheet.source))
    sheet.declare_size(content.get("imageWidth"), content.get("imageHeight"))
    embedded = bool(content.get("imageData"))
    names = [scalar(content.get("imagePath")), stem(sheet.source)]
    folder.attach(sheet, names, outside=not embedded)
    if embedded and not sheet.image:
        sheet.image = sheet.source

    # Polygons that share a group and a label are the visible pieces of one object.
    objects: dict[Any, list[tuple[int, dict]]] = defaultdict(list)
    for at, shape in enumerate(shapes, start=1):
        kind, group = shape.get("shape_type") or "polygon", scalar(shape.get("group_id"))
        if kind in _NO_AREA:
            sheet.tell("warning", "shape without an area", f"a {kind} was left out.", at)
        else:
            key = (group, scalar(shape.get("label"))) if group and kind == "polygon" else at
            objects[key].append((at, shape))
    for pieces in objects.values():
        at, first = pieces[0]
        marks = first["flags"] if isinstance(first.get("flags"), dict) else {}
        flags = DIFFICULT * flag(first.get("difficult") or marks.get("difficult"))
        try:
            xs, ys = zip(*(point for _, shape in pieces for point in _outline(shape)), strict=True)
            sheet.add(at, scalar(first.get("label")), bounds(xs, ys), flags)
        except ValueError as error:
            sheet.bad_box(error, at)
    return True


def _outline(shape: dict) -> list[tuple[float, float]]:
    """Points whose bounds are the shape's."""
    given = shape.get("points")
    if not (given and isinstance(given, list)) or not all(
        isinstance(point, list) and len(point) == 2 for point in given
    ):
        raise ValueError(f'"points" must be a list of [x, y], found {quote(given)}')
    points = [(number(x), number(y)) for x, y in given]
    if shape.get("shape_type") == "circle":  # its centre, then a point on its rim
        (x, y), radius = points[0], math.dist(points[0], points[-1])
        return [(x - radius, y - radius), (x + radius, y + radius)]
    return points
