"""Whether `rcnn predict` needs more memory for ten times the images, or the frames.

python benchmarks/predict_memory.py MODEL IMAGES [--count 500] [--draw]
"""

import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np
import psutil

from rcnn.pipeline.data.images import find_images, read_image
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


def resident_memory(arguments: list[str | Path]) -> np.ndarray:
    """Megabytes, twenty times a second, while `rcnn predict` runs."""
    samples = []
    with psutil.Popen([sys.executable, "-m", "rcnn", "predict", *arguments]) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                samples.append(process.memory_info().rss / 1e6)
            time.sleep(0.05)
        if process.returncode:
            raise click.ClickException("rcnn predict failed; see above.")
    return np.array(samples)


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("folder", metavar="IMAGES", type=click.Path(exists=True, path_type=Path))
@click.option("--count", type=click.IntRange(min=1), default=500, help="Of the short runs.")
@click.option("--draw", is_flag=True, help="Draw the detections too.")
def main(model: Path, folder: Path, count: int, draw: bool) -> None:
    images = find_images([folder])[:count]  # the long runs repeat these, so only the length differs
    print("| Source | Images or frames | Peak, MB | Median in each fifth of the run, MB |")
    print("|---|---|---|---|", flush=True)
    for title, make in ("folder", make_folder), ("video", make_video):
        for length in count, GROWTH * count:
            with tempfile.TemporaryDirectory() as name:
                source = make(Path(name, title), images, length)
                drawing = ["--draw", Path(name, "drawn")] if draw else []
                used = resident_memory([model, source, "-o", Path(name, "found.json"), *drawing])
            fifths = ", ".join(f"{np.median(part):,.0f}" for part in np.array_split(used, 5))
            print(f"| {title} | {length:,} | {used.max():,.0f} | {fifths} |", flush=True)


if __name__ == "__main__":
    main()
