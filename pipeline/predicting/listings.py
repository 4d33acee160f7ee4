"""Detections in one file, written as they come: a JSON list, or CSV."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from rcnn.pipeline.data.cells import csv_writer, escape, escape_path
from rcnn.pipeline.predicting.running import Result

COLUMNS = ("image", "label", "score", "x1", "y1", "x2", "y2")
VIDEO_COLUMNS = ("frame", "time")

# How each of our listings starts, white space aside. Labels and others' results start otherwise.
# Our CSV is not among them, since it can be corrected and trained on.
_TEXT = r'"([^"\\]|\\.)*"'
EARLIER_OUTPUT = "|".join(
    [
        r"\[\]",
        rf'\[\{{"image":{_TEXT},"label":{_TEXT},"score":',
        r'\[\{"image_id":[^{}]*"score":[^{}]*"file_name":',
    ]
).encode()


def records(results: Iterable[Result]) -> Iterator[dict[str, Any]]:
    """A record for each detection; those in a video also have `frame` and `time`."""
    for result in results:
        frame = result.frame
        when = {"frame": frame.number, "time": frame.time} if frame else {}
        yield from ({**record, **when} for record in result.found.records(str(result.file)))


def write_list(file: TextIO, rows: Iterable[dict[str, Any]]) -> None:
    """A JSON list with a row on each line."""
    file.write("[")
    for index, row in enumerate(rows):
        file.write((",\n" if index else "\n") + json.dumps(row))
    file.write("\n]\n")


def write_csv(file: TextIO, rows: Iterable[dict[str, Any]], has_video: bool) -> None:
    writer = csv_writer(file)
    extra = VIDEO_COLUMNS if has_video else ()
    writer.writerow(COLUMNS + extra)
    for row in rows:
        names = escape_path(row["image"]), escape(row["label"])
        writer.writerow([*names, row["score"], *row["box"], *map(row.get, extra)])
