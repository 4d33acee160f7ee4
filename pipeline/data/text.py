"""Users' files as text, JSON and numbers."""

import json
import math
import re
import reprlib
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from charset_normalizer import from_bytes

from rcnn.pipeline.data.images import read_bytes
from rcnn.pipeline.data.limits import MAX_FILE_BYTES
from rcnn.pipeline.data.problems import FileError, Report, printable

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
GROUPED = re.compile(r"[-+]?[1-9]\d?[.,]\d{3}")  # a thousand and more, or three decimals?
_INVISIBLE = re.compile("[\0\u200b\ufeff]")


def read_text(file: str, report: Report | None = None, limit: int = MAX_FILE_BYTES) -> str:
    """A file in Unicode or Windows-1252, with its line ends as LF."""
    # Label files hold too few words to judge a code page by: left to its statistics, the library
    # reads "café" as Urdu. A one-character sample makes it take the first encoding that fits.
    match = from_bytes(
        read_bytes(file, limit),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise FileError(file, "is not text, or its encoding is not known; save it as UTF-8.")
    if report and match.encoding == "cp1252":
        message = "is not Unicode, so it was read as Windows-1252; if not so, save it as UTF-8."
        report.add("warning", "legacy encoding", message, file)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(file: str, report: Report | None = None) -> list[tuple[int, str]]:
    """The lines that are not blank, trimmed, each with its number."""
    lines = enumerate(map(str.strip, read_text(file, report).split("\n")), start=1)
    return [(number, line) for number, line in lines if line]


def load_json(
    file: str, report: Report | None = None, hook: Callable[[dict], Any] | None = None
) -> Any:
    try:
        return json.loads(read_text(file, report), object_hook=hook)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise FileError(file, f"is not valid JSON ({error.msg}).", place) from None
    except RecursionError:
        raise FileError(file, "is nested too deeply to be a file of labels.") from None
    except ValueError:
        raise FileError(file, "holds a number with thousands of digits.") from None


def peek(file: str, size: int = 4096) -> bytes:
    """The two ends of a file, in lower case and without UTF-16's zeros, to tell its format by."""
    try:
        with open(file, "rb") as stream:
            ends = stream.read(size)
            stream.seek(max(len(ends), stream.seek(0, 2) - size))
            ends += stream.read()
    except OSError:
        return b""
    return ends.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()


def number(value: Any) -> float:
    """A finite number, written with a decimal point or comma. Raises ValueError with a reason."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
        if isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*", value):
            if GROUPED.fullmatch(value.strip()):
                raise ambiguous(value) from None
            result = float(value.replace(",", "."))
    if not abs(result) < 1e15:  # false for NaN too; products of the rest fit in a float32
        raise ValueError(f"expected a finite number, found {quote(value)}")
    return result


def ambiguous(value: str) -> ValueError:
    return ValueError(f"{value!r} may mean thousands or decimals; write it without grouping")


def flag(value: Any) -> bool:
    """A yes or no as tools write it; anything else, such as "Unspecified", is no."""
    return bool(value) and str(value).strip().lower() in ("1", "1.0", "1,0", "true", "yes")


@lru_cache(maxsize=2**16)
def tidy(name: str) -> str:
    """A name without stray white space or invisible marks, with its accents composed."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", printable(name)).split()))


def scalar(value: Any) -> str:
    """A name or an id from JSON or YAML as text; empty for anything else."""
    return str(value) if isinstance(value, (str, int, float)) else ""


def quote(value: Any) -> str:
    """A value for a message, cut short."""
    return "nothing" if value is None or value == "" else reprlib.repr(value)
