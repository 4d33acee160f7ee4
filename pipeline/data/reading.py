"""A data set being read: its splits, each parsed and checked when first asked for."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np

from rcnn.pipeline.data.checks import Checked, Pixels, check_boxes, decode_images
from rcnn.pipeline.data.classes import check_declared
from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.images import Header
from rcnn.pipeline.data.limits import MAX_BOXES, MAX_CLASSES
from rcnn.pipeline.data.problems import FileError, plural
from rcnn.pipeline.data.raw import Sheet
from rcnn.pipeline.data.recognise import read_parts
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import holds

MAX_SOURCES = 10


class Reading:
    """With `need_images` off, as for scoring, labels in pixels count without their image."""

    def __init__(self, path: Path, format: str, on_error: str, need_images: bool = True) -> None:
        if on_error not in ("stop", "skip"):
            raise InputError(f"dataset.on_error must be stop or skip; found {on_error!r}.")
        self.folder = Folder(path, skip=on_error == "skip")
        self.report = self.folder.report
        self.format, self._parts = read_parts(self.folder, format)
        self.splits = list(self._parts)
        self._need_images = need_images
        self._sheets: dict[str, list[Sheet]] = {}
        self._images: dict[str, list[Checked]] = {}
        self._checked: dict[Sheet, Checked | None] = {}
        self._pixels: dict[str, Pixels | FileError] = {}
        self.sound: dict[str, Header] = {}  # by hash, the images known to decode
        self._swept = False
        self._boxes = 0
        self._names: set[str] = set()

    def sheets(self, split: str) -> list[Sheet]:
        """A split's labels, as parsed."""
        if split not in self._sheets:
            self._sheets[split] = self._parts[split]()
        return self._sheets[split]

    def sheets_read(self) -> list[Sheet]:
        return [sheet for sheets in self._sheets.values() for sheet in sheets]

    def files(self) -> set[str]:
        """The label files, images and lists that were read."""
        files = {file for sheet in self.sheets_read() for file in (sheet.source, sheet.image)}
        return {file for file in (*files, *self.folder.settings, self.folder.given) if file}

    def images(self, splits: Iterable[str]) -> list[Checked]:
        """The usable images of some splits, each once, sorted by path."""
        found: dict[str, Checked] = {}
        for split in splits:
            if split not in self._images:
                self._images[split] = self._check(self.sheets(split))
            for image in self._images[split]:
                first = found.setdefault(image.file, image)
                if first is not image:  # a table split by rows leaves an image in several splits
                    found[image.file] = _merged(first, image)
        return [found[file] for file in sorted(found)]

    def report_unlabelled(self) -> None:
        """Name the images that no labels mention; in a folder with no others, count them."""
        if self.folder.given or self._swept or len(self._sheets) < len(self.splits):
            return
        self._swept = True
        used = {sheet.image for sheet in self.sheets_read()}
        folders = {os.path.dirname(file) for file in used if file}
        apart: Counter[str] = Counter()
        for file in (file for file in self.folder.image_files if file not in used):
            if os.path.dirname(file) in folders:
                message = "was left out; if it shows no objects, give it labels with no boxes."
                self.report.add("warning", "image without labels", message, file)
            else:
                apart[os.path.dirname(file)] += 1
        for folder, count in apart.items() if not self.report.errors() else ():
            message = f"no labels mention its {plural(count, 'image')}."
            self.report.add("note", "folder without labels", message, folder)

    def sources(self) -> list[Path]:
        """A few folders and files that hold everything read, with no linked folder on the way."""
        sheets = self.sheets_read()
        paths = {self.folder.given or self.folder.base, *self.folder.settings}
        paths |= {os.path.dirname(sheet.image) for sheet in sheets if sheet.image}
        paths |= {s.source if s.convention.shared else os.path.dirname(s.source) for s in sheets}
        found = _outermost({Path(os.path.abspath(path)) for path in paths if path})
        while len(found) > MAX_SOURCES:
            parent, _ = Counter(path.parent for path in found).most_common(1)[0]
            if len(fewer := _outermost({*found, parent})) >= len(found):
                break
            found = fewer
        return found

    def _check(self, sheets: list[Sheet]) -> list[Checked]:
        new = [sheet for sheet in sheets if sheet not in self._checked]
        self._checked.update(dict.fromkeys(new))
        self._check_limits(new)
        check_declared(new, self.report)
        files = list(dict.fromkeys(s.image for s in new if s.image and s.image not in self._pixels))
        self._pixels.update(zip(files, decode_images(files, self.sound), strict=True))
        found = [(sheet, pixels) for sheet in new if (pixels := self._pixels_of(sheet))]
        lost = sum(not sheet.image and not sheet.broken for sheet in new)
        if self._need_images and 2 * lost > len(sheets):
            first = next(sheet for sheet in new if not sheet.image and not sheet.broken)
            message = (
                f"{lost:,} of {plural(len(sheets), 'image')} were not found, such as "
                f"{first.wanted!r}; give the folder that holds both the images and their labels."
            )
            self.report.fault("images not found", message, first.source)
        for image in check_boxes(found):
            self._checked[image.sheet] = image
        return self._each_once(filter(None, map(self._checked.get, sheets)))

    def _check_limits(self, sheets: list[Sheet]) -> None:
        for sheet in sheets:
            self._boxes += len(sheet.labels)
            self._names.update(sheet.labels)
        for count, limit, what in (
            (self._boxes, MAX_BOXES, "boxes"),
            (len(self._names), MAX_CLASSES, "classes"),
        ):
            if count > limit:
                reason = f"has {count:,} {what}, and the limit is {limit:,}; use a part of it."
                raise FileError(self.folder.given or self.folder.base, reason)

    def _pixels_of(self, sheet: Sheet) -> Pixels | None:
        if sheet.image:
            pixels = self._pixels[sheet.image]
            if isinstance(pixels, FileError):
                sheet.fail("unreadable image", pixels)
                return None
            if not sheet.source:
                message = "has no label file, so it counts as background."
                self.report.add("warning", "listed without labels", message, sheet.image)
            return pixels
        if sheet.broken:
            return None
        if self._need_images:
            message = f"the image {sheet.wanted!r} was not found; left out."
            sheet.tell("warning", "labels without an image", message, sheet.line)
        elif sheet.size or not sheet.convention.relative:
            return Pixels("", *sheet.size or (inf, inf))
        else:
            message = f"the image {sheet.wanted!r} is needed for its size, and was not found."
            sheet.fault("images not found", message, sheet.line)
        return None

    def _each_once(self, images: Iterable[Checked]) -> list[Checked]:
        found: dict[str, Checked] = {}
        disputed = set()
        for image in images:
            first = found.setdefault(image.file, image)
            if first is not image and _rows(first) != _rows(image):
                disputed.add(image.file)
                name, other = map(self.report.short, (image.file, first.sheet.source))
                message = f"{name} has other labels in {other}; keep one, or give one file as DATA."
                image.sheet.fault("image labelled twice", message)
        return [image for file, image in found.items() if file not in disputed]


def _rows(image: Checked) -> list[tuple]:
    return list(zip(image.labels, map(tuple, image.boxes.tolist()), strict=True))


def _merged(first: Checked, second: Checked) -> Checked:
    seen = set(_rows(first))
    new = [index for index, row in enumerate(_rows(second)) if row not in seen]
    return replace(
        first,
        boxes=np.concatenate([first.boxes, second.boxes[new]]),
        labels=first.labels + [second.labels[index] for index in new],
        flags=np.concatenate([first.flags, second.flags[new]]),
    )


def _outermost(paths: set[Path]) -> list[Path]:
    return sorted(
        path for path in paths if not any(holds(p, path) for p in paths.intersection(path.parents))
    )
