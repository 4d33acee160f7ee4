"""Predicting a folder of 12-megapixel JPEGs, over the same pictures at 500 pixels."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, Skipped
from benchmarks.commands import medians, rcnn
from benchmarks.predicting import seconds_an_image
from benchmarks.resizing import as_photo, as_small, mean_megabytes
from benchmarks.tables import Table
from rcnn.pipeline.data.images import find_images


def run(bench: Bench) -> Iterator[Table]:
    cold, examples, repeats = bench.cold(), bench.test_examples(50), bench.repeats or 1
    if cold.resolution and cold.resolution.cell_pixels:
        raise Skipped("the model cuts large images into tiles.")
    folders = {
        "500 pixels": bench.written("500px", {"test": examples}, as_small),
        "12 megapixels": bench.written("12MP", {"test": examples}, as_photo),
    }
    files, peaks = {title: find_images([folder]) for title, folder in folders.items()}, {}

    def command(folder: Path) -> float:
        cost = rcnn("predict", cold.project, folder)
        peaks[folder] = cost.peak
        return cost.seconds

    rcnn("predict", cold.project, examples[0].file)  # fills the file cache
    whole = medians({title: partial(command, folder) for title, folder in folders.items()}, repeats)
    each = medians(
        {t: partial(seconds_an_image, cold.project, f) for t, f in files.items()}, repeats
    )
    rows = [
        {
            "Images": title,
            "Mean MB": mean_megabytes(files[title]),
            "`rcnn predict`, seconds": whole[title],
            "Ratio": whole[title] / whole["500 pixels"],
            "Peak MiB": peaks[folder],
            "`Detector`, ms an image": 1000 * each[title],
            "Ratio without start-up": each[title] / each["500 pixels"],
        }
        for title, folder in folders.items()
    ]
    yield Table("Large photographs", rows, f"{len(examples)} images, without tiles.")
