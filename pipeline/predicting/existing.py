"""What a folder already holds, where new labels are to join it."""

from dataclasses import dataclass, field
from pathlib import Path

from rcnn.pipeline.data.class_lists import read_class_list
from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.lookup import suffix
from rcnn.pipeline.data.problems import FileError, some
from rcnn.pipeline.data.raw import ClassList
from rcnn.pipeline.data.recognise import READERS


@dataclass(frozen=True)
class Existing:
    files: list[str] = field(default_factory=list)
    labelled: set[str] = field(default_factory=set)  # images, wherever their labels lie
    classes: ClassList | None = None


def survey(path: Path, format: str) -> Existing:
    """Raises FileError if new labels would clash with those there, or change their sense."""
    if not path.exists():
        return Existing()
    folder = Folder(path, skip=True)
    claims = {name: r.claim(folder, folder.having(*r.SUFFIXES)) for name, r in READERS.items()}
    ours = claims.pop(format)
    for name, files in claims.items():
        if files:
            reason = f"holds {name} labels, such as {folder.report.short(files[0])}"
            raise FileError(path, f"{reason}; write the {format} labels to another folder.")
    lists = [read_class_list(file, folder.report) for file in folder.class_list_files]
    if any(other.names != lists[0].names for other in lists):
        names = some(folder.report.short(found.file) for found in lists)
        raise FileError(path, f"holds class lists that differ ({names}); name another folder.")
    if format == "yolo" and ours:
        advice = "put their classes, in order, in a classes.txt"
        if suffix(ours[0]) != ".txt":
            reason = f"lays out a data set of its own; {advice} in a new folder, and write there."
            raise FileError(ours[0], reason)
        if not lists:
            raise FileError(path, f"holds YOLO labels with no class list; {advice} there.")
    parts = READERS[format].read(folder, ours).values() if ours else ()
    labelled = {sheet.image for load in parts for sheet in load() if sheet.image and sheet.source}
    return Existing(folder.files, labelled, lists[0] if lists else None)
