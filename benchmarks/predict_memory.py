"""Whether `rcnn predict` needs more memory for ten times the images, or the frames."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.commands import rcnn
from benchmarks.tables import Table
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.predicting.video import writing

GROWTH = 10
FRAME_SIZE = 640, 480


def make_folder(path: Path, images: list[Path], count: int) -> Path:
    path.mkdir()
    for index, image in enumerate(islice(cycle(images), count)):
        (path / f"{index:06}{image.suffix}").symlink_to(image.resolve())
    return path


def make_video(path: Path, images: list[Path], count: int) -> Path:
    path = path.with_suffix(".mp4")
    with writing(path, 25, FRAME_SIZE) as add_frame:
        for image in islice(cycle(images), count):
            add_frame(read_image(image))
    return path


def run(bench: Bench) -> Iterator[Table]:
    project, rows = bench.cold().project, []
    # The long runs repeat these, so that only the length differs.
    images = [example.file for example in bench.test_examples(500)]
    for title, make in ("folder", make_folder), ("video", make_video):
        for length in len(images), GROWTH * len(images):
            with bench.scratch() as folder:
                source = make(folder / title, images, length)
                drawing = ["--draw", folder / "drawn"] if bench.draw else []
                cost = rcnn("predict", project, source, "-o", folder / "found.json", *drawing)
            fifths = (f"{np.median(part):,.0f}" for part in np.array_split(cost.resident, 5))
            row = {"Source": title, "Images or frames": length, "Peak MiB": cost.peak}
            rows.append(row | {"Median in each fifth of the run": ", ".join(fifths)})
    yield Table("Memory in prediction", rows)
