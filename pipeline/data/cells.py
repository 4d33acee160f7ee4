"""Names in CSV that a spreadsheet would run as formulas."""

import csv
import re
from typing import Any, TextIO

# Apostrophes count, so that a name which has its own comes back whole.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r\n]")


def csv_writer(file: TextIO) -> Any:
    """With all text quoted, a spreadsheet that splits at semicolons finds no formula in a name."""
    return csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def escape(name: str) -> str:
    """The name, behind an apostrophe if it starts like a formula; `unescape` undoes it."""
    return f"'{name}" if _FORMULA.match(name) else name


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def escape_path(path: str) -> str:
    """Only a relative path can start like a formula, and behind ./ it still names its file."""
    return f"./{path}" if _FORMULA.match(path) else path
