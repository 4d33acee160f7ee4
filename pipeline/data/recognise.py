"""Telling which format a folder or file holds."""

import os
from collections import Counter

from rcnn.pipeline.data.class_lists import is_class_list
from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.formats import coco, labelme, table, voc, yolo
from rcnn.pipeline.data.images import is_image
from rcnn.pipeline.data.lookup import suffix
from rcnn.pipeline.data.problems import FileError, plural, some
from rcnn.pipeline.data.raw import Parts
from rcnn.pipeline.errors import InputError

READERS = {"voc": voc, "coco": coco, "yolo": yolo, "labelme": labelme, "csv": table}
_KNOWN = "VOC XML, COCO JSON, YOLO text, LabelMe JSON or CSV"
_HINTS = {
    (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"): "Unpack the archive first.",
    (".xlsx", ".xls", ".ods", ".numbers"): "Save the spreadsheet as CSV.",
    (".xml", ".tfrecord", ".ndjson", ".jsonl"): "Export the labels in one of those formats.",
}


def read_parts(folder: Folder, format: str) -> tuple[str, Parts]:
    """The format's name and the data set's splits. `format` is "auto" or a key of READERS."""
    if format != "auto" and format not in READERS:
        raise InputError(f"data.format must be auto, {', '.join(READERS)}; found {format!r}.")
    readers = READERS if format == "auto" else {format: READERS[format]}
    files, found = {}, {}
    for name, reader in readers.items():
        files[name] = folder.having(*reader.SUFFIXES) if not folder.given else []
        if folder.given and suffix(folder.given) in reader.SUFFIXES:
            files[name] = [folder.given]
        if claimed := reader.claim(folder, files[name]):
            found[name] = claimed
    if not found:  # the reader of a lone kind of file can best say what is wrong with it
        rest = {name: [f for f in files[name] if not is_class_list(f)] for name in files}
        rest = {name: group for name, group in rest.items() if group}
        if format == "auto":
            rest = {name: rest[name] for name in ("coco", "csv") if name in rest}
            rest = {n: kept for n, g in rest.items() if (kept := _tables_only(folder, g))}
        if len(rest) != 1:
            raise _nothing_found(folder, format)
        found = rest
    if len(found) > 1:
        if "coco" in found and "labelme" in found:  # LabelMe claims every JSON file or none
            found["labelme"] = [file for file in found["labelme"] if file not in found["coco"]]
        kinds = "".join(
            f"\n  {name}: {some(map(folder.report.short, claimed), 3)}"
            for name, claimed in found.items()
        )
        raise InputError(
            f"{folder.base} holds labels in {len(found)} formats:{kinds}\nChoose one with "
            "data.format (--format in check and score), or give its own file or folder."
        )
    [(format, claimed)] = found.items()
    if format in ("coco", "csv"):
        claimed = _with_damaged(folder, format, _tables_only(folder, files[format]), claimed)
    return format, READERS[format].read(folder, claimed)


def _with_damaged(folder: Folder, format: str, files: list[str], claimed: list[str]) -> list[str]:
    """A split's only file must not vanish for being damaged; other files get a warning."""
    sound = {"", *map(folder.split_of, claimed)}
    damaged = []
    for file in sorted(set(files) - set(claimed)):
        if is_class_list(file):
            continue
        if folder.split_of(file) not in sound and READERS[format].may_be_damaged(file):
            damaged.append(file)
        else:
            message = "does not look like labels for training, and was not read."
            folder.report.add("warning", "file passed over", message, file)
    return sorted(claimed + damaged)


def _tables_only(folder: Folder, files: list[str]) -> list[str]:
    """Without the text files, which may be tables but in a folder seldom are."""
    return [file for file in files if suffix(file) != ".txt" or file == folder.given]


def _nothing_found(folder: Folder, format: str) -> InputError:
    files = [folder.given] if folder.given else folder.files
    kinds = Counter(
        "image" if is_image(file) else f"{os.path.splitext(file)[1].lower() or 'other'} file"
        for file in files
    )
    contents = some(plural(count, kind) for kind, count in kinds.most_common()) or "nothing"
    hints = [hint for ends, hint in _HINTS.items() if any(suffix(f) in ends for f in files)]
    wanted = _KNOWN if format == "auto" else f"the format {format} (data.format)"
    return FileError(
        folder.given or folder.base,
        f"no labels in {wanted}; found {contents}. "
        + (hints[0] if hints else "Give the folder that holds both the images and their labels."),
    )
