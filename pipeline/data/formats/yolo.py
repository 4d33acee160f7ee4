"""YOLO: a text file per image, with a class index and fractions of the image's sides per line."""

import os
import re
from collections import Counter
from functools import partial

from rcnn.pipeline.data.class_lists import is_class_list
from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.formats.yolo_settings import Settings, is_settings, read_settings
from rcnn.pipeline.data.images import is_image, walk
from rcnn.pipeline.data.layout import Pair, SingleFiles, split_lists
from rcnn.pipeline.data.lookup import AmbiguousName, stem, suffix
from rcnn.pipeline.data.problems import FileError, plural, some
from rcnn.pipeline.data.raw import ClassList, Convention, Parts, Sheet, bounds
from rcnn.pipeline.data.text import number, peek, quote, read_lines

SUFFIXES = (".yaml", ".yml", ".data", ".txt", ".names")
CONVENTION = Convention("line", relative=True, indexed=True)
_ROW = re.compile(rb"^[ \t]*[\d.]+([ \t,;]+[-+]?[\d.]+(e[-+]?\d+)?){4}", re.MULTILINE)
_NOTES = re.compile(r"readme|licen[cs]e|notice|requirements", re.IGNORECASE)


def claim(folder: Folder, files: list[str]) -> list[str]:
    """The files of settings if there are any, else the label files."""
    if settings := [file for file in files if is_settings(file, alone=file == folder.given)]:
        return settings
    if folder.given and files and is_class_list(folder.given):
        folder.given = None  # the list stands for its folder
        files = folder.having(".txt")
    texts = [file for file in files if suffix(file) == ".txt" and not is_class_list(file)]
    sample = texts[:: len(texts) // 500 + 1]
    return texts if any(_ROW.search(peek(file, 512)) for file in sample) else []


def read(folder: Folder, claimed: list[str]) -> Parts:
    settings = Settings()
    if suffix(claimed[0]) != ".txt":
        if len(claimed) > 1:
            choices = some(map(folder.report.short, claimed))
            raise FileError(folder.base, f"holds several YOLO data sets; give one of {choices}.")
        settings = read_settings(folder, claimed[0])
    if folder.given and not settings.file:
        texts = claimed
    else:
        lists = {*split_lists(folder), *folder.settings}
        texts = [
            file
            for file in folder.having(".txt")
            if file not in lists and not is_class_list(file) and not _is_note(file)
        ]
    files = SingleFiles(folder, texts, CONVENTION, partial(_parse, folder, settings))
    if not settings.splits:
        return files.parts()
    return files.lazily({name: _members(files, paths) for name, paths in settings.splits.items()})


def _is_note(file: str) -> bool:
    """True for LICENSE.txt, but not for the labels of license_plate_1.jpg."""
    return bool(_NOTES.match(stem(file)) and (text := peek(file)) and not _ROW.search(text))


def _members(files: SingleFiles, paths: list[str]) -> list[Pair]:
    """(label file, image) for the folders, images and lists of images that make up a split."""
    images, pairs = [], []
    for path in paths:
        if os.path.isdir(path):
            images += sorted(filter(is_image, walk(path)))
        elif is_image(path):
            images.append(path)
        else:
            files.folder.settings.add(path)
            unresolved = []
            for at, line in read_lines(path, files.folder.report):
                image = os.path.join(os.path.dirname(path), line.replace("\\", "/"))
                if is_image(image) and os.path.isfile(image) and _label_file(image):
                    images.append(os.path.normpath(image))
                else:
                    unresolved.append((at, line))
            pairs += files.members(path, unresolved, found=len(images))
    images = list(dict.fromkeys(images))
    labels = list(map(_label_file, images))
    if not any(labels):  # not the usual folders, so go by name
        labels = [_by_name(files, image) for image in images]
    uses = Counter(filter(None, labels))
    for file in (file for file, count in uses.items() if count > 1):
        message = f"fits {uses[file]} images that share a stem; rename all but one."
        files.folder.report.fault("ambiguous image", message, file)
    pairs += [pair for pair in zip(labels, images, strict=True) if uses[pair[0]] < 2]
    # Label files beside those in use, whose image is gone.
    folders, used = set(map(os.path.dirname, uses)), set(uses)
    if all(map(os.path.isdir, paths)):
        pairs += [(f, "") for f in files.files if os.path.dirname(f) in folders and f not in used]
    return pairs


def _label_file(image: str) -> str:
    """In the `labels` folder that mirrors the last `images` in the path, or beside the image."""
    beside = os.path.splitext(os.path.normpath(image))[0]
    mirrored = re.sub(r"(?i)^(.*[/\\])(?:jpeg)?images(?=[/\\])", r"\1labels", beside)
    options = (path + end for path in (mirrored, beside) for end in (".txt", ".TXT"))
    return next((f for f in options if os.path.isfile(f) and not is_class_list(f)), "")


def _by_name(files: SingleFiles, image: str) -> str:
    try:
        near = os.path.dirname(image)
        file = files.index.find(stem(image), near) or ""
        owner = files.folder.images.find(stem(file), os.path.dirname(file)) if file else None
        return file if owner in (image, None) else ""
    except AmbiguousName as error:
        files.folder.report.add("error", "ambiguous image", str(error), image)
        return ""


def _parse(folder: Folder, settings: Settings, sheet: Sheet) -> bool:
    sheet.declared = settings.classes or _class_list(folder, sheet.source)
    sheet.wanted = stem(sheet.source)
    if sheet.image is None:
        folder.attach(sheet, [sheet.wanted])
    lines = read_lines(sheet.source, folder.report)
    if lines and not sheet.image and not sheet.broken and not _ROW.search(peek(sheet.source)):
        return False
    for at, line in lines:
        if line.startswith("#"):
            continue
        fields = [field.strip(",") for field in line.replace(";", " ").split()]
        if len(fields) < 5:
            fields = line.replace(",", " ").replace(";", " ").split()
        try:
            if fields:
                box = _box(fields, settings.keypoint_values)
                sheet.add(at, _label(fields[0], sheet), box)
        except ValueError as error:
            sheet.bad_box(error, at)
    return True


def _class_list(folder: Folder, file: str) -> ClassList | None:
    """The list beside or above a label file, or else the only one in the data set."""
    if found := folder.class_list(os.path.dirname(file)):
        return found
    if not folder.given and len(folder.class_list_files) == 1:
        return folder.class_list(os.path.dirname(folder.class_list_files[0]))
    return None


def _box(fields: list[str], keypoint_values: int) -> tuple[float, float, float, float]:
    count = len(fields)
    if count in (5, 5 + keypoint_values):
        x, y, width, height = map(_fraction, fields[1:5])
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2
    if not keypoint_values and count >= 7 and count % 2:
        values = list(map(_fraction, fields[1:]))
        return bounds(values[::2], values[1::2])
    other = f"{5 + keypoint_values} with keypoints" if keypoint_values else "a polygon's odd count"
    raise ValueError(
        f"expected 5 fields (class, centre x, y, width, height) or {other}; found {count}"
    )


def _fraction(field: str) -> float:
    return number(field.replace(",", "."))  # no fraction has thousands


def _label(field: str, sheet: Sheet) -> str:
    index = field if field.isascii() and field.isdigit() else ""
    if not index and re.fullmatch(r"\d+[.,]0*(e\+?0+)?|\d[.,]\d+e\+\d\d", field):
        index = f"{number(field):g}"  # as numpy writes whole numbers
    if not index.isdigit():
        raise ValueError(f"expected a class index from 0, found {quote(field)}")
    index = index.lstrip("0") or "0"
    if sheet.declared is None:
        return index
    if index not in sheet.declared.names:
        listed = plural(len(sheet.declared.names), "class")
        file = sheet.report.short(sheet.declared.file)
        raise ValueError(f"class index {index} is not in {file}, which lists {listed}")
    return sheet.declared.names[index]
