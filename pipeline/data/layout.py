"""Sorting label files into the data set's own splits, by its lists or by its folders' names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial

from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.lookup import AmbiguousName, Index, role, stem
from rcnn.pipeline.data.problems import FileError, plural
from rcnn.pipeline.data.raw import Convention, Parts, Sheet
from rcnn.pipeline.data.text import peek, read_lines
from rcnn.pipeline.parallel import progress

UNNAMED = "other"  # label files whose paths name no split
UNLISTED = "unlisted"  # label files that no split list names

# A label file ("" for none) and its image (None: look for it).
Pair = tuple[str, str | None]

_IMAGE_SETS = re.compile(r"(^|/)imagesets/(main/)?[^/]+$", re.IGNORECASE)
_PER_CLASS_ROW = re.compile(rb"\s(-1|0|1)\s*$")


def shared_files(folder: Folder, files: list[str], read: Callable[[str], list[Sheet]]) -> Parts:
    """The splits of a format in which one file labels many images."""

    def load(group: list[str]) -> list[Sheet]:
        sheets = []
        for file in group:
            try:
                sheets += read(file)
            except FileError as error:
                folder.report.add("error", "unreadable labels", error.reason, file, error.place)
        return sheets

    groups = _grouped(files, folder.split_of)
    return _by_images(folder, {name: partial(load, group) for name, group in groups.items()})


class SingleFiles:
    """The splits of a format with one label file per image.

    `parse` fills a sheet from its source, and returns False for a file of another kind.
    """

    def __init__(
        self,
        folder: Folder,
        files: list[str],
        convention: Convention,
        parse: Callable[[Sheet], bool],
    ) -> None:
        self.folder, self.files, self.convention, self.parse = folder, files, convention, parse
        self.index = Index(files, folder.base)
        self.sheet = cache(self._sheet)  # splits may overlap
        self.listed: set[str] = set()

    def parts(self) -> Parts:
        lists = _grouped([] if self.folder.given else split_lists(self.folder), _list_name)
        if not lists:
            groups = _grouped(self.files, lambda f: self.folder.split_of(os.path.dirname(f)))
            pairs = {name: [(file, None) for file in group] for name, group in groups.items()}
            return _by_images(self.folder, self.lazily(pairs))
        members = {
            name: [pair for file in group for pair in self.read_list(file)]
            for name, group in lists.items()
        }
        if rest := [file for file in self.files if file not in self.listed]:
            members[UNLISTED] = [(file, None) for file in rest]
        return self.lazily(members)

    def lazily(self, members: dict[str, list]) -> Parts:
        """Splits that parse their members when called."""

        def load(pairs: list[Pair]) -> list[Sheet]:
            pairs = list(dict.fromkeys(pairs))
            sheets = (self.sheet(*pair) for pair in progress(pairs, "Labels", len(pairs), "file"))
            return [sheet for sheet in sheets if sheet]

        return {name: partial(load, pairs) for name, pairs in members.items()}

    def read_list(self, file: str) -> list[Pair]:
        """The members of a list of image names or paths, one a line."""
        self.folder.settings.add(file)
        lines = read_lines(file, self.folder.report)
        if _is_per_class(file):
            lines = [(at, line.rsplit(maxsplit=1)[0]) for at, line in lines]
        return self.members(file, lines)

    def members(self, file: str, lines: Iterable[tuple[int, str]], found: int = 0) -> list[Pair]:
        """The pairs that some lines of a list name; `found` counts its other, good lines."""
        report, near, split = self.folder.report, os.path.dirname(file), _list_name(file)
        pairs: list[Pair] = []
        lost = 0
        for at, line in lines:
            name = line.strip("\"'")
            name = name[:-4] if name.lower().endswith((".xml", ".txt")) else name
            try:
                if labels := self.index.find(name, near, split):
                    self.listed.add(labels)
                    pairs.append((labels, None))
                elif image := self.folder.images.find(name, near, split):
                    pairs.append(("", image))
                elif not line.startswith("#"):
                    lost += 1
                    message = f"no image or label file is called {line[:200]!r}."
                    report.add("warning", "listed but absent", message, file, f"line {at}")
            except AmbiguousName as error:
                report.fault("ambiguous image", str(error), file, f"line {at}")
        if lost > found + len(pairs):
            message = f"no file fits {plural(lost, 'line')}; list one image's name a line."
            report.fault("unusable split list", message, file)
        return pairs

    def _sheet(self, labels: str, image: str | None) -> Sheet | None:
        sheet = Sheet(self.folder.report, self.convention, labels, image=image)
        try:
            if labels and not self.parse(sheet):
                sheet.tell("warning", "file passed over", "is not a label file of this format.")
                return None
        except FileError as error:
            sheet.fail("unreadable labels", error)
            if sheet.image is None:  # or its image would be reported as having no labels
                self.folder.attach(sheet, [stem(labels)])
        return sheet


def split_lists(folder: Folder) -> list[str]:
    """VOC's ImageSets, per class only if none are whole (VoTT); or files such as train.txt."""
    texts = folder.having(".txt")
    if sets := [file for file in texts if _IMAGE_SETS.search(folder.report.short(file))]:
        return [file for file in sets if not _is_per_class(file)] or sets
    named = [file for file in texts if role(stem(file))]
    taken = {stem(image) for image in folder.image_files} if named else set()
    return [file for file in named if stem(file) not in taken]  # test.txt may label test.jpg


def _is_per_class(file: str) -> bool:
    """Whether this is a list such as cat_train.txt, which marks each name with 1, 0 or -1."""
    if "_" not in stem(file):
        return False
    rows = [row for row in peek(file).splitlines()[:20] if row.strip()]
    return all(map(_PER_CLASS_ROW.search, rows))


def _list_name(file: str) -> str:
    return stem(file).rpartition("_")[2] if _is_per_class(file) else stem(file)


def _grouped(items: Iterable, name_of: Callable[..., str]) -> dict[str, list]:
    groups = defaultdict(list)
    for item in items:
        groups[name_of(item) or UNNAMED].append(item)
    return dict(groups)


def _by_images(folder: Folder, parts: Parts) -> Parts:
    """Where the label files' paths tell no splits apart, a column or the images' folders may."""
    if len(parts) != 1:
        return parts
    [(whole, load)] = parts.items()

    def name_of(sheet: Sheet) -> str:
        if whole != UNNAMED:
            return sheet.split if role(sheet.split) else whole
        return sheet.split or folder.split_of(os.path.dirname(sheet.image or ""))

    groups = _grouped(load(), name_of) or {whole: []}
    return {name: group.copy for name, group in groups.items()}
