"""One data set as it is, laid out in mosaics, and halved in size, all at the default settings.

    python -m benchmarks.scales DATA [-S KEY=VALUE]... [--keep FOLDER]

A mosaic has 6 x 6 images, which should all be of one size. They are saved as PNG.
"""

import argparse
import csv
import tempfile
from itertools import product
from pathlib import Path

from PIL import Image

from benchmarks.quality import report_run
from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.records import read_record


def write_variant(data: Path, folder: Path, across: int, zoom: float) -> Path:
    dataset = load_dataset(data)
    records = {record.name: record for record in dataset.images}
    width, height = (
        round(zoom * max(getattr(r, side) for r in dataset.images)) for side in ("width", "height")
    )
    places = list(product(range(0, across * height, height), range(0, across * width, width)))
    folder.mkdir(parents=True, exist_ok=True)
    for title, split in ("train", dataset.train), ("test", dataset.test):
        names, rows = (
            list(split.objects),
            [["filename", "class", "xmin", "ymin", "xmax", "ymax", "difficult"]],
        )
        for start in range(0, len(names), len(places)):
            sheet, file = Image.new("RGB", (across * width, across * height)), f"{title}{start}.png"
            for name, (y, x) in zip(names[start:], places, strict=False):
                image, found = (
                    Image.fromarray(read_record(data, records[name])),
                    split.objects[name],
                )
                sheet.paste(image.resize([round(zoom * side) for side in image.size]), (x, y))
                boxes = (found.boxes * zoom + (x, y, x, y)).tolist()
                for label, box, hard in zip(found.labels, boxes, found.difficult, strict=True):
                    rows.append([file, split.classes[label], *box, int(hard)])
            sheet.save(folder / file, compress_level=1)
        with (folder / f"{title}.csv").open("w", newline="") as table:
            csv.writer(table).writerows(rows)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-S", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--keep", type=Path, help="leave the data and projects in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work, data = (options.keep or Path(temporary)).resolve(), options.data.resolve()
        for name, source in {
            "plain": data,
            "mosaics": write_variant(data, work / "mosaics", 6, 1),
            "halved": write_variant(data, work / "halved", 1, 0.5),
        }.items():
            report_run(name, work / f"{name}-detector", source, options.settings)


if __name__ == "__main__":
    main()
