"""Reading anyone's detections, and the labels to score them against."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rcnn.pipeline.data.cells import unescape
from rcnn.pipeline.data.checks import Checked
from rcnn.pipeline.data.classes import to_split
from rcnn.pipeline.data.dataset import all_images, common_root, name_images
from rcnn.pipeline.data.formats import coco
from rcnn.pipeline.data.formats.table import REQUIRED, Table
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.layout import UNNAMED
from rcnn.pipeline.data.lookup import Index, role, stem
from rcnn.pipeline.data.problems import FileError, Report, plural, some
from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.data.splits import choose, divide, named, without_copies
from rcnn.pipeline.data.text import load_json, number, peek, quote, read_text, scalar, tidy
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.errors import InputError

# A detection's image (a name or path), class and box.
Parser = Callable[[dict], tuple[str, str, list[float]]]


@dataclass(frozen=True)
class Truth:
    title: str  # which images these are
    reading: Reading
    images: dict[str, Checked]
    labels: Split


def load_truth(
    path: Path, split: str | None, format: str = "auto", on_error: str = "stop"
) -> Truth:
    """A named split; by default the test split that training would use, or else all images.

    Images may be absent where the boxes are in pixels.
    """
    reading = Reading(path, format, on_error, need_images=False)
    names, train = _splits(reading, split)
    if names:
        images = reading.images(names)
        title = "all images" if names == [UNNAMED] else "+".join(names)
    else:
        images = divide(reading, choose(reading))[split == "test"]
        title = f"the default {split} share"
    reading.report.stop_on_errors()
    if train:
        known = len(reading.report.problems)
        trained = reading.images(train)
        del reading.report.problems[known:]  # faults in training images change no score
        images = without_copies(images, trained, reading.report)
    if not images:
        raise InputError(f"{path}: there are no images to score in {title}; choose with --split.")
    by_name = name_images(images, common_root(reading, images))
    return Truth(title, reading, by_name, to_split(by_name))


def _splits(reading: Reading, split: str | None) -> tuple[list[str], list[str]]:
    """The splits to score (none for a seeded share), and those whose images must not count."""
    if split is None:
        try:
            choice = choose(reading)
        except InputError:
            raise InputError(f"Choose with --split: {', '.join(reading.splits)} or all.") from None
        return (choice.test, choice.train) if choice.test else (choice.train, [])
    if split == "all" and split not in reading.splits:
        return reading.splits, []
    undivided = len(reading.splits) == 1 and role(reading.splits[0]) not in (split, "val", "test")
    if undivided and split in ("train", "test"):
        return [], []
    names = named(reading, "--split", split)
    roles = set(map(role, names))
    if not roles <= {"val", "test"}:
        return names, []
    trained = ("train",) if "val" in roles else ("train", "val", "trainval")
    return names, [name for name in reading.splits if role(name) in trained]


def load_detections(path: Path, truth: Truth) -> dict[str, Detections]:
    """Detections by the names of the truth's images; what is left out goes to its report."""
    file, report = str(path), truth.reading.report
    is_csv = peek(file).lstrip(b'"').startswith(b"image") or path.suffix.lower() in (".csv", ".tsv")
    content = _load_csv(file, report) if is_csv else load_json(file, report)
    rows = content if isinstance(content, list) else None
    if isinstance(content, dict) and "annotations" in content:
        rows = coco.entries(file, content, "annotations")
    if rows is None or not all(isinstance(row, dict) for row in rows):
        raise FileError(file, "expected a list of detections, in our JSON or as COCO results.")
    parse = _coco_parser(file, content, rows, truth) if rows and "image_id" in rows[0] else _ours
    locate, spell = _locator(truth), _speller(truth)
    found: dict[str, list[tuple]] = defaultdict(list)
    elsewhere: Counter[str] = Counter()
    strange: Counter[str] = Counter()
    for at, row in enumerate(rows, start=1):
        try:
            image, label, box = parse(row)
            if box[2] < box[0] or box[3] < box[1]:
                raise ValueError("the box ends before it starts; check its convention")
            score = _field(row, "score", number)
            if (name := locate(image)) is None:
                elsewhere[image] += 1
            elif (spelled := spell(label)) is None:
                strange[label] += 1
            else:
                found[name].append((box, score, spelled))
        except ValueError as error:
            raise FileError(file, f"{str(error).rstrip('.')}.", f"detection {at}") from None
    for counts, kind, what in (
        (elsewhere, "detections on other images", f"images that are not in {truth.title}"),
        (strange, "detections of other classes", f"classes with no boxes in {truth.title}"),
    ):
        if counts:
            message = f"{plural(counts.total(), 'detection')} of {what}: {some(sorted(counts), 3)}."
            report.add("warning", kind, message, file)
    if rows and elsewhere.total() == len(rows):
        reason = f"no detection is on an image of {truth.title}; choose another with --split."
        raise FileError(file, f"{reason} The first is on {next(iter(elsewhere))!r}.")
    if strange and not found and not _declared(truth) & {name.casefold() for name in strange}:
        ours, theirs = some(truth.labels.classes), some(sorted(strange))
        raise FileError(file, f"its classes ({theirs}) are not those of the labels ({ours}).")
    return {
        name: Detections(*(np.array(column) for column in zip(*group, strict=True)))
        for name, group in found.items()
    }


def _load_csv(file: str, report: Report) -> list[dict]:
    """The rows of the CSV that `rcnn predict` writes, as they stand in our JSON."""
    table = Table(file, read_text(file, report))
    if "score" not in table.columns:
        raise FileError(file, "expected the columns image,label,score,x1,y1,x2,y2.")
    rows = []
    for at, cells in table.rows():
        try:
            image, label, *numbers = (cells[table.columns[name]] for name in (*REQUIRED, "score"))
            *box, score = map(table.number, numbers)
        except (IndexError, ValueError) as error:
            reason = "has too few cells" if isinstance(error, IndexError) else error
            raise FileError(file, f"{reason}.", f"line {at}") from None
        rows.append({"image": image, "label": unescape(label), "score": score, "box": box})
    return rows


def _field(row: dict, key: str, convert: Callable[[Any], Any]) -> Any:
    try:
        return convert(row.get(key))
    except ValueError as error:
        raise ValueError(f'"{key}": {error}') from None


def _ours(row: dict) -> tuple[str, str, list[float]]:
    image, label, box = scalar(row.get("image")), scalar(row.get("label")), row.get("box")
    if not (image and label and isinstance(box, list) and len(box) == 4):
        raise ValueError('expected "image", "label", "score" and "box": [x1, y1, x2, y2]')
    return image, label, _field(row, "box", lambda values: list(map(number, values)))


def _coco_parser(file: str, content: Any, rows: list[dict], truth: Truth) -> Parser:
    """Ids mean what the file itself says, else the COCO labels, else `rcnn check --coco`."""
    if all(scalar(row.get("file_name")) and scalar(row.get("category_name")) for row in rows):
        return lambda row: (str(row["file_name"]), str(row["category_name"]), [*coco.corners(row)])
    if isinstance(content, dict) and {"images", "categories"} <= content.keys():
        images = {i: n for i, (n, _) in coco.by_id(file, content, "images", "file_name").items()}
        classes = {i: n for i, (n, _) in coco.by_id(file, content, "categories", "name").items()}
        source = "the file itself"
    elif truth.reading.format == "coco":
        images, classes = _ids_of_labels(file, truth)
        source = f"the labels of {truth.title}"
    else:
        images, classes = _ids_of_export(file, rows, truth)
        source = "what `rcnn check --coco` writes for these labels"

    def parse(row: dict) -> tuple[str, str, list[float]]:
        found = []
        for key, names in ("image_id", images), ("category_id", classes):
            if (name := names.get(coco.identity(row.get(key)))) is None:
                raise ValueError(f"{key} {quote(row.get(key))} is not in {source}")
            found.append(name)
        return found[0], found[1], list(coco.corners(row))

    return parse


def _ids_of_labels(file: str, truth: Truth) -> tuple[dict[str, str], dict[str, str]]:
    scored = {image.sheet.source for image in truth.images.values()}
    sheets = [sheet for sheet in truth.reading.sheets_read() if sheet.source in scored]
    images: dict[str, str] = {}
    classes: dict[str, str] = {}
    lists = dict.fromkeys(sheet.declared for sheet in sheets if sheet.declared)
    for ids, pairs in (
        (images, [(sheet.id, sheet.image or sheet.wanted) for sheet in sheets]),
        (classes, [pair for found in lists for pair in found.names.items()]),
    ):
        for id_, name in pairs:
            if ids.setdefault(id_, name) != name:
                reason = f"id {id_} means both {ids[id_]} and {name}; choose one with --split."
                raise FileError(file, reason)
    return images, classes


def _ids_of_export(
    file: str, rows: list[dict], truth: Truth
) -> tuple[dict[str, str], dict[str, str]]:
    reading = truth.reading
    everything = all_images(reading)
    images = {str(i): image.file for i, image in enumerate(everything.values(), start=1)}
    classes = {str(i): name for i, name in enumerate(to_split(everything).classes, start=1)}
    stems = {coco.identity(stem(path)): path for path in images.values()}
    used = {coco.identity(row.get("image_id")) for row in rows}
    if used <= stems.keys() and any(stems[id_] != images.get(id_) for id_ in used):
        reason = (
            "its image ids look like file names, and nothing says what its category ids mean. "
            'Give it as a full COCO file, with "images" and "categories", or in our JSON.'
        )
        if not used <= images.keys() or len(used) > 1:
            raise FileError(file, reason)
    return images, classes


def _locator(truth: Truth) -> Callable[[str], str | None]:
    """From an image as a detector names it to its name in the truth; None for another image."""
    names = {image.file: name for name, image in truth.images.items()}
    folder = truth.reading.folder
    others = {sheet.image for sheet in truth.reading.sheets_read() if sheet.image}
    index = Index(
        sorted({*names, *others, *([] if folder.given else folder.image_files)}), folder.base
    )
    near = os.path.commonpath(list(set(map(os.path.dirname, names))))

    @cache
    def locate(image: str) -> str | None:
        if image in truth.images or image in names:
            return names.get(image, image)
        return names.get(index.find(image, near) or "")

    return locate


def _speller(truth: Truth) -> Callable[[str], str | None]:
    exact = set(truth.labels.classes)
    folded = {name.casefold(): name for name in reversed(truth.labels.classes)}
    return cache(
        lambda label: tidy(label) if tidy(label) in exact else folded.get(tidy(label).casefold())
    )


def _declared(truth: Truth) -> set[str]:
    """All class names that the labels know of, with or without boxes in this split."""
    sheets = truth.reading.sheets_read()
    lists = {sheet.declared for sheet in sheets if sheet.declared}
    names = {name for found in lists for name in found.names.values()}
    return {name.casefold() for name in names.union(*(sheet.labels for sheet in sheets))}
