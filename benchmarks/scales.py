"""DATA as it is, laid out in mosaics, and halved in size.

A mosaic has 6 x 6 images, which should all be of one size. They are saved as PNG.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from PIL import Image

from benchmarks.bench import Bench, data_digest
from benchmarks.examples import Example, write_labels
from benchmarks.projects import compared
from benchmarks.resizing import moved
from benchmarks.tables import Table
from rcnn.pipeline.data.images import read_image

VARIANTS = {"mosaics": (6, 1), "halved": (1, 0.5)}


def write_variant(bench: Bench, across: int, zoom: float, folder: Path) -> None:
    records = bench.dataset.images
    width, height = (round(zoom * max(getattr(r, s) for r in records)) for s in ("width", "height"))
    places = list(product(range(0, across * height, height), range(0, across * width, width)))
    for title, examples in bench.splits.items():
        sheets = []
        for start in range(0, len(examples), len(places)):
            sheet, labels = Image.new("RGB", (across * width, across * height)), []
            for example, (y, x) in zip(examples[start:], places, strict=False):
                image = Image.fromarray(read_image(example.file))
                sheet.paste(image.resize([round(zoom * side) for side in image.size]), (x, y))
                labels += moved(example.labels, (zoom, zoom), x, y)
            sheet.save(file := folder / f"{title}{start}.png", compress_level=1)
            sheets.append(Example(file.name, file, labels))
        write_labels(folder / f"{title}.csv", sheets)


def run(bench: Bench) -> Iterator[Table]:
    runs, content = {"as they are": bench.cold()}, data_digest(bench.dataset)
    for name, layout in VARIANTS.items():
        data = bench.made(name, [content, layout], partial(write_variant, bench, *layout))
        runs[name] = bench.cold(written=data)
    yield from compared("Small objects and large images", runs)
