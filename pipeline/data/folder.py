"""The files of a data set: what is there, where its images are, which classes it lists."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from rcnn.pipeline.data.class_lists import is_class_list, read_class_list
from rcnn.pipeline.data.images import is_image, walk
from rcnn.pipeline.data.lookup import AmbiguousName, Index, split_name, stem, suffix
from rcnn.pipeline.data.problems import FileError, Report
from rcnn.pipeline.data.raw import ClassList, Sheet
from rcnn.pipeline.data.records import data_folder
from rcnn.pipeline.errors import InputError

_IMAGE_FOLDER = re.compile(r"(jpeg|png)?(images?|imgs?)|photos|pictures", re.IGNORECASE)


class Folder:
    """The folder given as DATA, or the one around the file given. Paths are absolute strings."""

    def __init__(self, path: Path, skip: bool) -> None:
        if not path.expanduser().exists():
            raise InputError(f"{path}: no such file or folder; give a data set as data.path.")
        self.base = str(data_folder(path))
        self.given = None if path.expanduser().is_dir() else os.path.join(self.base, path.name)
        self.report = Report(self.base, skip)
        self.settings: set[str] = set()  # the lists and configuration files that were read
        self._class_lists: dict[str, ClassList | None] = {}
        self._outside: dict[str, Index] = {}

    @cached_property
    def files(self) -> list[str]:
        return sorted(walk(self.base, strict=not self.given))

    @cached_property
    def image_files(self) -> list[str]:
        return [file for file in self.files if is_image(file)]

    @cached_property
    def images(self) -> Index:
        return Index(self.image_files, self.base)

    @cached_property
    def class_list_files(self) -> list[str]:
        return list(filter(is_class_list, self.files))

    def having(self, *suffixes: str) -> list[str]:
        return [file for suffix in suffixes for file in self._by_suffix.get(suffix, ())]

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for file in self.files:
            groups[suffix(file)].append(file)
        return groups

    def split_of(self, path: str) -> str:
        """The split that a path names below DATA's folder, or ""."""
        return split_name(self.report.short(path)) if path.startswith(self.base + os.sep) else ""

    def attach(self, sheet: Sheet, names: Sequence[str], outside: bool = True) -> None:
        """Give a sheet the image that the first possible name means, if there is one.

        DATA's own files come first, then (with `outside`) the usual folders of images beside it.
        """
        near = os.path.dirname(sheet.source)
        split = self.split_of(sheet.source) if sheet.convention.shared else ""
        names = [name for name in map(str.strip, names) if name]
        sheet.wanted = next(filter(is_image, names), names[0] if names else "")
        steps: list[Callable[[str], str | None]] = [
            lambda name: _existing(name, (near, self.base)),
            lambda name: self.images.find(name, near, split),
        ]
        later: list[Callable[[str], str | None]] = [
            lambda name: _existing(name, (os.path.dirname(self.base), ""), absolute=True),
            lambda name: self._beside(sheet).find(name, near, split),
        ]
        doubt = None
        for group in (steps, later) if outside else (steps,):
            for name in names:
                try:
                    sheet.image = next(filter(None, (step(name) for step in group)), None)
                except AmbiguousName as error:
                    doubt = doubt or error
                if sheet.image:
                    return
            if doubt:
                sheet.fault("ambiguous image", str(doubt))
                return

    def _beside(self, sheet: Sheet) -> Index:
        """The images in folders one or two levels up that are named for images or for the split."""
        split = split_name(stem(sheet.source)) if sheet.convention.shared else ""
        if split not in self._outside:
            found: list[str] = []
            for parent in Path(self.base).parents[:2]:
                if not found and os.access(parent, os.R_OK):
                    for child in sorted(parent.iterdir()):
                        fits = _IMAGE_FOLDER.fullmatch(child.name) or child.name.lower() == split
                        if fits and child.is_dir():
                            found += filter(is_image, walk(str(child), strict=False))
            self._outside[split] = Index(sorted(found), self.base)
        return self._outside[split]

    def class_list(self, folder: str) -> ClassList | None:
        """The list of classes in a folder, or in the nearest one above it within DATA."""
        if folder not in self._class_lists:
            found = sorted(filter(is_class_list, os.listdir(folder)), key=_classes_first)
            found = [name for name in found if not name.startswith(".")]
            if found:
                self._class_lists[folder] = self.read_class_list(os.path.join(folder, found[0]))
            elif folder.startswith(self.base + os.sep):
                self._class_lists[folder] = self.class_list(os.path.dirname(folder))
            else:
                self._class_lists[folder] = None
        return self._class_lists[folder]

    def read_class_list(self, file: str) -> ClassList | None:
        """None for an unreadable list, which is one error however many files rely on it."""
        self.settings.add(file)
        try:
            return read_class_list(file, self.report)
        except FileError as error:
            self.report.add("error", "unreadable class list", error.reason, file, error.place)
            return None


def _classes_first(name: str) -> tuple[bool, str]:
    return name.lower().startswith("labels"), name


def _existing(name: str, folders: Iterable[str], absolute: bool = False) -> str | None:
    """The image at `name` from one of the folders; or at `name` itself, with `absolute`."""
    name = name.replace("\\", "/")
    if is_image(name) and (absolute or not os.path.isabs(name)):
        for folder in folders:
            file = os.path.normpath(os.path.join(folder, name))
            if os.path.isabs(file) and os.path.isfile(file):
                return file
    return None
