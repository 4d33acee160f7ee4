"""Finding the file that a name in a label file means, and the split that a path names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, takewhile
from operator import eq
from urllib.parse import unquote

from rcnn.pipeline.data.images import is_image
from rcnn.pipeline.data.problems import some

_SPLIT = re.compile(
    r"(?<![a-z])(train[_-]?val|train(?:ing)?|val(?:id(?:ation)?)?|eval|test(?:ing)?)(\d*)"
    r"(?:set|data|images|imgs|labels)?(?![a-z])"
)
_MASKS = re.compile(r"segmentation|mask")


def fold(name: str) -> str:
    """A name with the differences that file systems and people overlook removed."""
    return unicodedata.normalize("NFC", name).casefold()


def stem(path: str) -> str:
    """The file's name without its last suffix only."""
    name = path.rpartition(os.sep)[2]
    return name.rpartition(".")[0] or name


def suffix(path: str) -> str:
    return path[path.rfind(".") :].lower()


@lru_cache(maxsize=4096)
def split_name(path: str) -> str:
    """The split that the deepest telling part of a relative path names, or ""."""
    for part in reversed(path.lower().split("/")):
        if len(found := _SPLIT.findall(part)) == 1:
            return "".join(found[0])
    return ""


def role(name: str) -> str:
    """What a split's name says it is for: train, trainval, val or test; else empty."""
    if not (match := _SPLIT.fullmatch(name.lower())):
        return ""
    found = [word for word in ("train", "val", "test") if word in match[1]]
    return "".join(found)


class AmbiguousName(ValueError):
    """Several files fit a name equally well."""


class Index:
    """Files by name, whatever the letter case, separator, folder or extension given."""

    def __init__(self, files: Iterable[str], base: str) -> None:
        self._base = base
        self._by_stem: dict[str, dict[str, list[str]]] = defaultdict(dict)  # then by folder
        self._folders: set[str] = set()
        self._tiers: dict[tuple[str, str, str], list[list[str]]] = {}
        for file in files:
            folder = file.rpartition(os.sep)[0]
            self._by_stem[fold(stem(file))].setdefault(folder, []).append(file)
            self._folders.add(folder)

    def find(self, name: str, near: str, split: str = "") -> str | None:
        """The file that `name` means to a file in the folder `near`, of the split `split`.

        Of several, the one whose path ends most like `name` wins, then the one whose folder is
        most like `near`. A file in another split's folder is not taken if this split has one.
        """
        given, _, base = name.replace("\\", "/").rpartition("/")
        for spelling in (base, unquote(base)) if "%" in base else (base,):
            keys = [spelling, stem(spelling)] if is_image(spelling) else [spelling]
            for key in reversed(keys):
                if found := self._by_stem.get(fold(key)):
                    files = self._nearest(found, (given, near, split or self._split(near)))
                    if files:
                        return _single(files, spelling, self._base)
        return None

    def _nearest(self, found: dict[str, list[str]], view: tuple[str, str, str]) -> list[str]:
        if len(self._folders) == 1:
            return next(iter(found.values()))
        if view not in self._tiers:
            self._tiers[view] = self._rank(*view)
        for tier in self._tiers[view]:
            if files := [file for folder in tier for file in found.get(folder, ())]:
                return files
        return []

    def _rank(self, given: str, near: str, split: str) -> list[list[str]]:
        """The folders to look in, best first; equally good ones together."""
        wanted, close = fold(given).split("/")[::-1], fold(near).split(os.sep)
        own = role(self._split(given) or split)
        roles = {folder: role(self._split(folder)) for folder in self._folders}
        allowed = (own, "") if own and own in roles.values() else set(roles.values())

        def likeness(folder: str) -> tuple[int, ...]:
            parts = fold(folder).split(os.sep)
            return (
                _shared(parts[::-1], wanted),
                folder == near,
                not _MASKS.search(fold(folder.removeprefix(self._base))),
                roles[folder] == own,
                _shared(parts, close),
                _shared(parts[::-1], close[::-1]),
                parts[-1] in ("images", "jpegimages"),
            )

        folders = [folder for folder in sorted(self._folders) if roles[folder] in allowed]
        ranked = sorted(folders, key=likeness, reverse=True)
        return [list(tier) for _, tier in groupby(ranked, likeness)]

    def _split(self, folder: str) -> str:
        parts = folder.split(os.sep)
        return split_name("/".join(parts[_shared(parts, self._base.split(os.sep)) :]))


def _shared(first: list[str], second: list[str]) -> int:
    """How many leading items two lists have in common."""
    return sum(takewhile(bool, map(eq, first, second)))


def _single(files: list[str], name: str, base: str) -> str:
    if len(files) > 1:
        files = (
            [file for file in files if name in (os.path.basename(file), stem(file))]
            or [file for file in files if fold(os.path.basename(file)) == fold(name)]
            or files
        )
    if len(files) > 1:
        choices = some(os.path.relpath(file, base) for file in files)
        raise AmbiguousName(f"{name!r} fits several files ({choices}); rename all but one.")
    return files[0]
