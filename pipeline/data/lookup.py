"""Finding the file that a name in a label file means, and the split that a path names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile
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
    return unicodedata.normalize("NFC", name).casefold().replace("\xa0", " ")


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


@dataclass(frozen=True, slots=True)
class _Place:
    """What matters of a folder when choosing among files of one name."""

    parts: tuple[str, ...]  # folded
    backwards: tuple[str, ...]
    role: str
    masks: bool


class Index:
    """Files by name, whatever the letter case, separator, folder or extension given."""

    def __init__(self, files: Iterable[str], base: str) -> None:
        self._base = base
        self._by_stem: dict[str, dict[str, list[str]]] = defaultdict(dict)  # then by folder
        self._place = cache(self._describe)
        for file in files:
            folder = file.rpartition(os.sep)[0]
            self._by_stem[fold(stem(file))].setdefault(folder, []).append(file)
        self._folders = {folder for found in self._by_stem.values() for folder in found}
        self._roles = {self._place(folder).role for folder in self._folders}
        self._endings: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for folder in self._folders:
            backwards = self._place(folder).backwards
            for length in range(1, len(backwards) + 1):
                self._endings[backwards[:length]].add(folder)

    def find(self, name: str, near: str, split: str = "") -> str | None:
        """The file that `name` means to a file in the folder `near`, of the split `split`.

        Names repeat from folder to folder, so a file that is missing from the folder meant is
        not made up for by another folder's. See `_meant`.
        """
        given, _, base = name.replace("\\", "/").rpartition("/")
        for spelling in (base, unquote(base)) if "%" in base else (base,):
            keys = [spelling, stem(spelling)] if is_image(spelling) else [spelling]
            for key in reversed(keys):
                found = self._by_stem.get(fold(key), {})
                if folders := self._meant(found, given, near, split):
                    files = [file for folder in folders for file in found[folder]]
                    return _single(files, spelling, self._base)
        return None

    def _meant(self, folders: Collection[str], given: str, near: str, split: str) -> list[str]:
        """Of the folders that hold a name, the likeliest, with its equals."""
        if not folders or len(self._folders) == 1:
            return list(folders)
        here = self._place(near)
        own = self._place(given).role or role(split) or here.role

        def fits(folder: str) -> bool:
            """Not another split's folder, if this split has one."""
            return not own or own not in self._roles or self._place(folder).role in (own, "")

        def likeness(folder: str) -> tuple[int, ...]:
            place = self._place(folder)
            return (
                folder == near,
                not place.masks,
                place.role == own,
                _shared(place.parts, here.parts),
                _shared(place.backwards, here.backwards),
                place.parts[-1] in ("images", "jpegimages"),
            )

        # The folders whose paths end most like the name's own, if any do.
        wanted = tuple(fold(given).split("/")[::-1]) if given else ()
        endings = (self._endings.get(wanted[:n], ()) for n in range(len(wanted), 0, -1))
        namesakes = self._endings.get(here.backwards[:1], set())
        if named := next((group for group in endings if any(map(fits, group))), None):
            folders = _among(folders, named)
        elif near in folders and fits(near):
            return [near]
        elif any(twin != near and not self._place(twin).masks for twin in namesakes):
            # labels/clip2 goes with images/clip2, and not with images/clip1.
            twins = _among(folders, namesakes)
            folders = twins or [f for f in folders if here.parts[-1] in self._place(f).parts]
        ranks = {folder: likeness(folder) for folder in folders if fits(folder)}
        best = max(ranks.values(), default=None)
        return sorted(folder for folder, rank in ranks.items() if rank == best)

    def _describe(self, folder: str) -> _Place:
        parts = tuple(fold(folder).split(os.sep))
        below = "/".join(parts[_shared(parts, fold(self._base).split(os.sep)) :])
        return _Place(parts, parts[::-1], role(split_name(below)), bool(_MASKS.search(below)))


def _among(first: Collection[str], second: Collection[str]) -> list[str]:
    """What two collections share, in the time of the smaller."""
    few, many = sorted((first, second), key=len)
    return [item for item in few if item in many]


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many leading items two paths have in common."""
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
