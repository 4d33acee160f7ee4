"""The one form that every reader parses into, before any check or repair."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rcnn.pipeline.data.limits import MAX_BOXES_PER_IMAGE
from rcnn.pipeline.data.problems import FileError, Level, Report
from rcnn.pipeline.data.text import number, tidy

DIFFICULT, CROWD = 1, 2


@dataclass(frozen=True)
class Convention:
    """How a format writes its boxes."""

    unit: str  # what a box's number counts: "line", "object"
    relative: bool = False  # fractions of the image's sides
    one_based: bool = False  # first and last pixel, counted from 1
    sized: bool = False  # written as x, y, width, height
    shared: bool = False  # one file holds the labels of many images
    indexed: bool = False  # classes are numbers, named elsewhere


@dataclass(frozen=True, eq=False)
class ClassList:
    """Class names that a file declares, in its order, by their index or id."""

    file: str
    names: Mapping[str, str]


@dataclass(eq=False, slots=True)
class Sheet:
    """What a label file says of one image."""

    report: Report
    convention: Convention
    source: str  # the label file; empty for an image that has none
    wanted: str = ""  # the image, as the labels name it
    image: str | None = None  # the file that was found for it
    size: tuple[float, float] | None = None  # (width, height), as declared
    declared: ClassList | None = None
    split: str = ""  # where the label file says so itself
    id: str = ""  # COCO's
    line: int = 0  # where a table first names the image
    broken: bool = False
    labels: list[str] = field(default_factory=list)
    # Six numbers a box: x1, y1, x2, y2, DIFFICULT and CROWD as bits, and its line or position.
    rows: array = field(default_factory=lambda: array("d"))

    def add(self, at: int, label: str, corners: Sequence[float], flags: int = 0) -> None:
        """Add the box of line or object `at`. Raises ValueError if it has no class."""
        if len(self.labels) == MAX_BOXES_PER_IMAGE:
            reason = f"gives one image over {MAX_BOXES_PER_IMAGE:,} boxes, the limit; tile it."
            raise FileError(self.source, reason, self.place(at))
        if not (label := tidy(label)):
            raise ValueError("the class name is missing")
        self.labels.append(label)
        self.rows.extend((*corners, flags, at))

    def declare_size(self, width: Any, height: Any) -> None:
        """A size that is absent, no number or a placeholder such as 0 x 0 is simply not known."""
        try:
            size = number(width), number(height)
        except ValueError:
            return
        if min(size) > 0 and size != (1, 1):
            self.size = size

    def place(self, at: int) -> str:
        return f"{self.convention.unit} {at}" if at else ""

    def tell(self, level: Level, kind: str, message: str, at: int = 0) -> None:
        self.report.add(level, kind, message, self.source, self.place(at))

    def fault(self, kind: str, message: str, at: int = 0) -> None:
        """Report what makes this image unusable."""
        self.broken = True
        self.report.fault(kind, message, self.source, self.place(at))

    def bad_box(self, error: ValueError, at: int) -> None:
        self.fault("unreadable box", f"{error}.", at)

    def fail(self, kind: str, error: FileError) -> None:
        self.broken = True
        self.report.fault(kind, error.reason, error.file, error.place)


# A data set's splits by name. Each reads its files only when it is called.
Parts = dict[str, Callable[[], list[Sheet]]]


def bounds(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float, float, float]:
    """The box around some points."""
    return min(xs), min(ys), max(xs), max(ys)
