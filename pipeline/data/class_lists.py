"""Files that list a data set's classes, such as labelImg's classes.txt."""

import csv
import os
import re

from rcnn.pipeline.data.lookup import suffix
from rcnn.pipeline.data.problems import FileError, Report
from rcnn.pipeline.data.raw import ClassList
from rcnn.pipeline.data.text import read_lines, tidy

_FILE = re.compile(
    r"_?(classes|labels|class_?names)\.txt|(classes|.*class-descriptions.*)\.csv"
    r"|.*\.(names|labels)",
    re.IGNORECASE,
)
_INDEX = r'"?(?P<index>\d{1,9})(\.0+)?"?'
_INDEX_FIRST = re.compile(_INDEX + r'\s*[:,;\t]\s*"?(?P<name>.+?)"?')
_NAME_FIRST = re.compile(r'"?(?P<name>.*?)"?\s*[,;\t]\s*' + _INDEX)


def is_class_list(file: str) -> bool:
    return bool(_FILE.fullmatch(file.rpartition(os.sep)[2]))


def read_class_list(file: str, report: Report) -> ClassList:
    """One name a line; or a name and its index; or Open Images' codes and their names."""
    lines = [line for _, line in read_lines(file, report)]
    if suffix(file) != ".csv":
        rows = list(filter(None, map(_INDEX_FIRST.fullmatch, lines)))
        # Counting from 0 tells "0: cat" from a class called "1:2".
        if sorted(int(row["index"]) for row in rows) == list(range(len(lines))):
            return _indexed(file, rows)
        return ClassList(file, {str(index): tidy(name) for index, name in enumerate(lines)})
    lines = [line.rstrip(",;") for line in lines]  # a spreadsheet's empty columns
    if coded := [line for line in lines if line.startswith("/")]:
        pairs = csv.reader(line[:1000] for line in coded)
        return ClassList(file, {cells[0]: tidy(cells[-1]) for cells in pairs})
    for pattern in _NAME_FIRST, _INDEX_FIRST:
        if rows := list(filter(None, map(pattern.fullmatch, lines))):
            return _indexed(file, rows)
    raise FileError(file, "expected lines of a class name and its index, like cat,0.")


def _indexed(file: str, rows: list[re.Match[str]]) -> ClassList:
    names: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: int(row["index"])):
        index, name = str(int(row["index"])), tidy(row["name"])
        if names.setdefault(index, name) != name:
            raise FileError(file, f"index {index} is given to both {names[index]!r} and {name!r}.")
    return ClassList(file, names)
