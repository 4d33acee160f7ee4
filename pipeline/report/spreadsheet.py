"""All suspect labels as a CSV file, to work through in a spreadsheet."""

import io
from collections.abc import Iterable

from rcnn.pipeline.data.cells import csv_writer, escape, escape_path
from rcnn.pipeline.data.problems import printable
from rcnn.pipeline.evaluation.suspects import Suspect

COLUMNS = ["rank", "kind", "image", "label", "suggestion", "suspicion", "x1", "y1", "x2", "y2"]


def suspects_csv(suspects: Iterable[Suspect]) -> str:
    text = io.StringIO()
    writer = csv_writer(text)
    writer.writerow(COLUMNS)
    for rank, each in enumerate(suspects, start=1):
        names = each.label.name if each.label else "", each.suggestion
        figures = round(float(each.suspicion), 4), *(round(float(x), 1) for x in each.box.edges)
        writer.writerow([rank, each.kind, escape_path(each.image), *map(escape, names), *figures])
    return printable(text.getvalue())
