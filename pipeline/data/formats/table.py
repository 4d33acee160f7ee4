"""CSV with a row per box, in the columns of TensorFlow, RetinaNet, VoTT or Open Images."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from rcnn.pipeline.data.cells import unescape
from rcnn.pipeline.data.class_lists import is_class_list
from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.images import is_image
from rcnn.pipeline.data.layout import shared_files
from rcnn.pipeline.data.lookup import suffix
from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.data.raw import CROWD, DIFFICULT, Convention, Parts, Sheet
from rcnn.pipeline.data.text import GROUPED, ambiguous, flag, number, peek, quote, read_text

SUFFIXES = (".csv", ".tsv", ".txt")
SEPARATORS = ",;\t|"
CORNERS = ("xmin", "ymin", "xmax", "ymax")
REQUIRED = ("filename", "class", *CORNERS)
# The titles of each column, best first, in lower case and with letters and digits only.
TITLES = {
    "filename": "filename imagepath filepath path imagename imagefile image file img imageid frame",
    "class": "class classname labelname label categoryname category classid labels name",
    "xmin": "xmin x1 left minx",
    "ymin": "ymin y1 top miny",
    "xmax": "xmax x2 right maxx",
    "ymax": "ymax y2 bottom maxy",
    "width": "imagewidth imgwidth width",
    "height": "imageheight imgheight height",
    "score": "score confidence conf",
    "difficult": "difficult",
    "crowd": "isgroupof iscrowd",
    "split": "split subset set",
}
# Without a header: RetinaNet's order and TensorFlow's, by the number of columns.
ORDERS = {
    6: ("filename", *CORNERS, "class"),
    8: ("filename", "width", "height", "class", *CORNERS),
}
MAX_TITLE_ROWS = 50


def claim(folder: Folder, files: list[str]) -> list[str]:
    texts = [file for file in files if suffix(file) == ".txt"]
    # A spreadsheet's "Unicode text" is a .txt file, but so is each of YOLO's many label files.
    tables = filter(_is_table, files if len(texts) < 10 else sorted(set(files) - set(texts)))
    return [file for file in tables if file == folder.given or not _is_detections(file)]


def may_be_damaged(file: str) -> bool:
    """Whether a file that `claim` passed over is empty, or has cells enough for a box."""
    if _is_detections(file):
        return False
    lines = peek(file).splitlines()
    return not lines or any(line.count(s) >= 4 for line in lines for s in SEPARATORS.encode())


def _is_detections(file: str) -> bool:
    """What `rcnn predict` left among the images must not compete with their labels."""
    return peek(file).startswith(b'"image","label","score"')


def _is_table(file: str) -> bool:
    try:
        Table(file, peek(file, 2**14).decode("ascii", "replace").replace("\r", "\n"))
    except FileError:
        return False
    return True


def read(folder: Folder, claimed: list[str]) -> Parts:
    return shared_files(folder, claimed, partial(_parse, folder))


@dataclass
class Table:
    """A file's text, with its separator and columns worked out."""

    file: str
    text: str

    def __post_init__(self) -> None:
        self.header: list[str] = []
        self.start = 0  # the last line before the data
        start = "\n".join(self.text[: 2**16].lstrip("\n").split("\n")[:MAX_TITLE_ROWS])
        blank = len(self.text[: 2**16]) - len(self.text[: 2**16].lstrip("\n"))
        rows = [
            (blank + at, separator, row)
            for separator in SEPARATORS
            for at, line in enumerate(start.split("\n"), start=1)
            for _, row in islice(self._rows(line, separator), 1)
        ]
        rows.sort(key=lambda found: found[0])
        nearest = (0, "", list(REQUIRED))
        for at, separator, row in rows:
            self.separator, self.columns = separator, _columns(row)
            missing = [name for name in REQUIRED if name not in self.columns]
            if not missing:
                self.header, self.start, self.width = row, at, len(row)
                return
            if len(missing) < min(len(nearest[2]), len(REQUIRED) - 1):
                nearest = (at, f"line {at}", missing)
        for _, separator, row in rows if not nearest[0] else ():
            if order := _order(row):
                self.separator, self.width = separator, len(order)
                self.columns = {name: index for index, name in enumerate(order)}
                alike = [(at, cells) for at, s, cells in rows if s == separator]
                self.start = min(at for at, cells in alike if is_image(cells[0])) - 1
                # Titles that we do not know may mean another order, or widths and heights.
                titles = [at for at, cells in alike if at <= self.start and _is_full(cells, order)]
                if not titles:
                    return
                nearest = (titles[0], f"line {titles[0]}", list(REQUIRED))
                break
        reason = (
            f"has no column for {', '.join(nearest[2])}. Give it a header with the titles "
            f"{','.join(REQUIRED)}, or rows of path,x1,y1,x2,y2,class."
        )
        raise FileError(self.file, reason, nearest[1])

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows of data, each with its line."""
        for at, row in self._rows(self.text, self.separator):
            if at > self.start and row != self.header:
                yield at, row

    def number(self, cell: str) -> float:
        """A cell's value. Whether 1,234 is over a thousand is told by the other cells."""
        if len(cell) > 4 and cell[-4] in ",." and GROUPED.fullmatch(cell):
            plain = cell[-4] == "." and self.separator == ","
            if not plain and cell[-4] not in self._decimal_marks:
                raise ambiguous(cell)
            cell = cell.replace(",", ".")
        return number(cell)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        indices = [self.columns[name] for name in CORNERS]
        cells = (row[i] for _, row in self.rows() for i in indices if i < len(row))
        plain = (cell for cell in cells if not GROUPED.fullmatch(cell))
        return {mark for cell in plain for mark in ",." if mark in cell}

    def _rows(self, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        at = 1
        try:
            for row in reader:
                row = [cell.strip() for cell in row]
                # A note may run over lines, but a cell that holds whole rows has swallowed them.
                if reader.line_num > at and any(c.count(separator) > 4 and "\n" in c for c in row):
                    raise csv.Error("a quotation mark is not closed")
                if any(row):
                    yield at, row
                at = reader.line_num + 1
        except csv.Error as error:
            raise FileError(self.file, f"is not valid CSV ({error}).", f"line {at}") from None


def _title(cell: str) -> str:
    return re.sub(r"\(.*\)|[^a-z0-9]", "", cell.lower())


def _columns(row: list[str]) -> dict[str, int]:
    titles = [_title(cell) for cell in row]
    found = {name: [t for t in known.split() if t in titles] for name, known in TITLES.items()}
    return {name: titles.index(present[0]) for name, present in found.items() if present}


def _is_full(row: list[str], order: tuple[str, ...]) -> bool:
    return sum(map(bool, row)) >= len(order)


def _order(row: list[str]) -> tuple[str, ...] | None:
    """The order of columns that a row of data fits."""
    while not row[-1]:
        row = row[:-1]
    order = ORDERS.get(len(row))
    if order and is_image(row[0]):
        cells = (row[order.index(name)] for name in CORNERS)
        if all(re.fullmatch(r"[-+\d.,eE]+", cell) for cell in cells):
            return order
    return None


def _parse(folder: Folder, file: str) -> list[Sheet]:
    table = Table(file, read_text(file, folder.report))
    columns = table.columns
    titles = set(map(_title, table.header))
    convention = Convention("line", relative={"imageid", "labelname"} <= titles, shared=True)
    declared = None if is_class_list(file) else folder.class_list(os.path.dirname(file))
    # Open Images writes codes, such as /m/01yrx, and names them in a file of descriptions.
    codes = declared.names if declared and convention.relative else {}
    corners = [columns[name] for name in CORNERS]
    # An absent column reads from an empty cell added at the end of each row.
    image, label, width, height, difficult, crowd, split = (
        columns.get(name, -1) for name in TITLES if name not in (*CORNERS, "score")
    )
    by_name: dict[tuple[str, str], Sheet] = {}
    by_image: dict[tuple[str, str], Sheet] = {}
    for at, row in table.rows():
        extra = any(row[table.width :])
        row += [""] * max(1, table.width + 1 - len(row))
        key = row[image], row[split].lower()
        if row[0].startswith("#") and not row[corners[-1]]:
            continue
        if not row[image]:
            folder.report.fault(
                "unreadable box", "the image's name is missing.", file, f"line {at}"
            )
            continue
        if (sheet := by_name.get(key)) is None:
            sheet = Sheet(folder.report, convention, file, declared=declared, split=key[1], line=at)
            folder.attach(sheet, [row[image]])
            sheet = by_name[key] = by_image.setdefault((sheet.image or key[0], key[1]), sheet)
        try:
            if extra:
                raise ValueError(f"over {table.width} cells; quote those with {table.separator!r}")
            if not row[label] and not any(row[index] for index in corners):
                continue  # an image with no objects
            box = [table.number(row[index]) for index in corners]
            _declare_size(sheet, row[width], row[height], box)
            flags = (CROWD | DIFFICULT) * flag(row[crowd]) | DIFFICULT * flag(row[difficult])
            sheet.add(at, codes.get(row[label], unescape(row[label])), box, flags)
        except ValueError as error:
            sheet.bad_box(error, at)
    return list(by_image.values())


def _declare_size(sheet: Sheet, width: str, height: str, box: list[float]) -> None:
    """Note the image's size, unless the columns hold the box's own."""
    if not width:
        return
    before = sheet.size
    sheet.declare_size(width, height)
    if sheet.size and math.dist(sheet.size, (box[2] - box[0], box[3] - box[1])) < 2:
        sheet.size = before
    if before and sheet.size != before:
        raise ValueError(f"the image's size, {quote(width)} x {quote(height)}, differs from above")
