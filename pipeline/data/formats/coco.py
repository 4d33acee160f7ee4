"""COCO: one JSON file for many images; a box is x, y, width and height in pixels."""

import os
import re
from functools import partial
from typing import Any

from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.layout import shared_files
from rcnn.pipeline.data.problems import FileError, plural
from rcnn.pipeline.data.raw import CROWD, DIFFICULT, ClassList, Convention, Parts, Sheet, bounds
from rcnn.pipeline.data.text import flag, load_json, number, peek, quote, scalar, tidy

SUFFIXES = (".json",)
CONVENTION = Convention("annotation", sized=True, shared=True)
_PEEK = 2**16
_KEYS = re.compile(rb'"(images|annotations|categories)"\s*:\s*\[')
_OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")


def claim(folder: Folder, files: list[str]) -> list[str]:
    """COCO files, but detections and other tasks' files only where there is nothing else."""
    ours: list[str] = []
    others: list[str] = []
    for file in files:
        ends = peek(file, _PEEK)
        keys = set(_KEYS.findall(ends))
        # Label Studio lists "categories" beside its YOLO labels; a long file may show no more.
        if keys == {b"categories"} and len(ends) < _PEEK:
            continue
        if ends.startswith(b"{") and keys and b'"shapes"' not in ends:
            aside = os.path.basename(file).startswith(_OTHER_TASKS)
            detections = b'"score"' in ends and not folder.split_of(file)
            (others if aside or detections else ours).append(file)
    return ours or others


def may_be_damaged(file: str) -> bool:
    """Whether a file that `claim` passed over may once have held labels."""
    return not peek(file).startswith((b"{", b"["))


def read(folder: Folder, claimed: list[str]) -> Parts:
    return shared_files(folder, claimed, partial(_parse, folder))


def identity(value: Any) -> str:
    """An id as text, so that 7, 7.0, "7" and "007" are the same."""
    if type(value) is int:
        return str(value)
    text = scalar(value).strip()
    whole = re.fullmatch(r"(\d+)(\.0+)?", text)
    return (whole[1].lstrip("0") or "0") if whole else text


def entries(file: str, content: Any, key: str) -> list[dict]:
    """One of the file's lists of objects."""
    found = content.get(key) if isinstance(content, dict) else None
    if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
        reason = f'is not a COCO file: it needs a list of objects under "{key}".'
        raise FileError(file, f"{reason} Export the labels as COCO, VOC or YOLO.")
    return found


def by_id(file: str, content: Any, key: str, *fields: str) -> dict[str, tuple[str, dict]]:
    """The images or categories by id, each with its name: the first of `fields` that it has."""
    found: dict[str, tuple[str, dict]] = {}
    for at, entry in enumerate(entries(file, content, key), start=1):
        id_ = identity(entry.get("id"))
        name = next(filter(None, (scalar(entry.get(field)).strip() for field in fields)), "")
        if not id_ or not name:
            raise FileError(file, f'needs an "id" and a "{fields[0]}".', f"entry {at} of {key}")
        if found.setdefault(id_, (name, entry))[0] != name:
            reason = f"id {id_} is given to both {found[id_][0]!r} and {name!r}."
            raise FileError(file, reason, f"entry {at} of {key}")
    return found


def corners(annotation: dict) -> tuple[float, float, float, float]:
    """An annotation's box, or else the one around its polygons. Raises ValueError."""
    box, polygons = annotation.get("bbox"), annotation.get("segmentation")
    if isinstance(box, list) and len(box) == 4:
        x, y, width, height = map(number, box)
        return x, y, x + width, y + height
    if not box and isinstance(polygons, list) and all(isinstance(p, list) for p in polygons):
        values = [number(value) for polygon in polygons for value in polygon]
        if values and len(values) % 2 == 0:
            return bounds(values[::2], values[1::2])
    raise ValueError(f'"bbox" must be [x, y, width, height], found {quote(box)}')


def _parse(folder: Folder, file: str) -> list[Sheet]:
    content = load_json(file, folder.report, _slim)
    images = by_id(file, content, "images", "file_name", "filename", "coco_url")
    categories = by_id(file, content, "categories", "name")
    names = {id_: tidy(name) for id_, (name, _) in categories.items()}
    declared = ClassList(file, names)
    annotations = entries(file, content, "annotations") if "annotations" in content else []
    sheets = {}
    for id_, (name, image) in images.items():
        sheet = sheets[id_] = Sheet(folder.report, CONVENTION, file, declared=declared, id=id_)
        sheet.declare_size(image.get("width"), image.get("height"))
        folder.attach(sheet, [name])
    lost = 0
    for at, annotation in enumerate(annotations, start=1):
        owner = sheets.get(identity(annotation.get("image_id")))
        if owner is None:
            lost += 1
            message = f"no image has the image_id {quote(annotation.get('image_id'))}; left out."
            folder.report.add("warning", "box without an image", message, file, f"annotation {at}")
            continue
        try:
            category = annotation.get("category_id")
            if (label := names.get(identity(category))) is None:
                raise ValueError(f"no category has the category_id {quote(category)}")
            owner.add(at, label, corners(annotation), _flags(annotation))
        except ValueError as error:
            owner.bad_box(error, at)
    if 2 * lost > len(annotations):
        message = f"the image_id of {plural(lost, 'annotation')} is not among the images' ids."
        folder.report.fault("box without an image", message, file)
    return list(sheets.values())


def _flags(annotation: dict) -> int:
    if flag(annotation.get("iscrowd")):
        return CROWD | DIFFICULT
    attributes = annotation.get("attributes")
    marks = attributes if isinstance(attributes, dict) else annotation
    return DIFFICULT * flag(marks.get("difficult"))


def _slim(entry: dict) -> dict:
    """Let go of outlines while parsing: they are most of a large file."""
    if entry.get("bbox"):
        entry.pop("segmentation", None)
    return entry
