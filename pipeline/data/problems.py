"""What is wrong with a data set, collected so that all of it can be said at once."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rcnn.pipeline.errors import InputError

# An error stops training. `skipped` is an error whose image `dataset.on_error: skip` left out.
Level = Literal["error", "skipped", "warning", "repair", "note"]
LEVELS: tuple[Level, ...] = ("error", "skipped", "warning", "repair", "note")
MAX_ERRORS_SHOWN = 1000  # of each kind


class FileError(InputError):
    """A file that cannot be used; `place` is a line or an object in it."""

    def __init__(self, file: str | os.PathLike[str], reason: str, place: str = "") -> None:
        super().__init__(os.fspath(file), reason, place)
        self.file, self.reason, self.place = self.args

    def __str__(self) -> str:
        return _sentence(self.file, self.place, self.reason)


@dataclass(frozen=True, slots=True)
class Problem:
    level: Level
    kind: str  # a few fixed words, to group and count by
    file: str  # from DATA's folder; empty where the whole data set is meant
    place: str  # such as "line 3" or "object 2"; may be empty
    message: str

    def __str__(self) -> str:
        return _sentence(self.file, self.place, self.message)


class Report:
    """The problems found so far. With `skip`, a fault in one image is not an error."""

    def __init__(self, folder: str, skip: bool) -> None:
        self.folder = folder
        self.skip = skip
        self.skippable = False  # whether skipping would get past any of the errors
        self.problems: list[Problem] = []

    def add(self, level: Level, kind: str, message: str, file: str = "", place: str = "") -> None:
        self.problems.append(Problem(level, kind, self.short(file), place, message))

    def fault(self, kind: str, message: str, file: str = "", place: str = "") -> None:
        """An error that leaving out images would get past."""
        self.skippable = True
        self.add("skipped" if self.skip else "error", kind, message, file, place)

    def short(self, file: str) -> str:
        """A path as seen from DATA's folder."""
        if file.startswith(self.folder + os.sep):
            return file[len(self.folder) + 1 :].replace(os.sep, "/")
        return file

    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]

    def verdict(self) -> str:
        """One line on the errors."""
        count = len(self.errors())
        text = f"{plural(count, 'problem')} in {self.folder} must be mended."
        if self.skippable and not self.skip:
            text += " To leave out the faulty images instead, set dataset.on_error to skip."
        return text

    def stop_on_errors(self) -> None:
        if errors := self.errors():
            raise InputError("\n".join([self.verdict(), *describe(errors, 0)]))


def describe(problems: Iterable[Problem], examples: int) -> list[str]:
    """Lines that count each kind, worst first, and list its errors or a few examples."""
    groups: dict[tuple[int, str], list[Problem]] = defaultdict(list)
    for problem in problems:
        groups[LEVELS.index(problem.level), problem.kind].append(problem)
    lines = []
    for (rank, kind), group in sorted(groups.items()):
        shown = MAX_ERRORS_SHOWN if LEVELS[rank] == "error" else examples
        lines.append(f"{LEVELS[rank]}: {kind} ({len(group):,})")
        lines += [f"  {problem}" for problem in group[:shown]]
        if len(group) > shown:
            lines.append(f"  and {len(group) - shown:,} more, which `rcnn check --json` lists")
    return lines


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun[-1] in "xs" else "s")


def some(names: Iterable[str], shown: int = 5) -> str:
    """The first few names, for a message."""
    names = list(names)
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def printable(text: str) -> str:
    """File names and JSON can hold lone surrogates, which no terminal or UTF-8 file takes."""
    return text.encode(errors="backslashreplace").decode()


def _sentence(file: str, place: str, message: str) -> str:
    where = ", ".join(filter(None, (file, place)))
    return printable(f"{where}: {message}" if where else message)
