"""`rcnn check` against decoding the same images on the same cores, and on ten times the images.

python benchmarks/reading.py DATA [--repeats 3] [--copies 10]

The check is the whole command, start-up included. Decoding is Pillow's, to RGB, in one thread per
core. The larger data set is a temporary folder of links to DATA, so DATA must be a folder with
no data.yaml. Needs Linux or macOS.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click
from PIL import Image

from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.parallel import core_count, thread_map

BATCH = 16


def image_files(data: Path) -> list[str]:
    try:
        reading = Reading(data, "auto", "stop")
    except InputError as error:
        raise click.ClickException(str(error)) from None
    return sorted({s.image for split in reading.splits for s in reading.sheets(split) if s.image})


def time_decoding(files: list[str]) -> float:
    def decode(first: int) -> None:
        for file in files[first : first + BATCH]:
            with Image.open(file) as image:
                (image if image.mode == "RGB" else image.convert("RGB")).load()

    start = time.perf_counter()
    list(thread_map(decode, range(0, len(files), BATCH)))
    return time.perf_counter() - start


def time_check(data: Path, images: int) -> float:
    command = [sys.executable, "-m", "rcnn", "check", str(data), "--json"]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if result.returncode:
        raise click.ClickException(f"rcnn check failed.\n{result.stderr}")
    if (found := json.loads(result.stdout)["images"]) != images:
        raise click.ClickException(f"rcnn check read {found:,} images, not {images:,}.")
    return seconds


def peak_mib() -> float:
    """The most memory that any check has used so far."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 2**20


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repeats", type=click.IntRange(min=1), default=3, help="Runs; the median counts.")
@click.option("--copies", type=click.IntRange(min=2), default=10, help="Size of the larger set.")
def main(data: Path, repeats: int, copies: int) -> None:
    files = image_files(data)
    time_check(data, len(files))  # fills the file cache for both
    # Taking turns exposes both to the same changes in the machine's load.
    runs = [(time_decoding(files), time_check(data, len(files))) for _ in range(repeats)]
    decoding, check = map(median, zip(*runs, strict=True))
    print(f"{core_count()} cores, median of {repeats}")
    print(f"{'':<8}{'images':>9}{'seconds':>9}{'peak MiB':>10}")
    print(f"{'decode':<8}{len(files):>9,}{decoding:>9.2f}")
    print(f"{'check':<8}{len(files):>9,}{check:>9.2f}{peak_mib():>10.0f}")

    with tempfile.TemporaryDirectory() as folder:
        for copy in range(copies):
            Path(folder, f"copy{copy}").symlink_to(data.resolve())
        larger = median(time_check(Path(folder), copies * len(files)) for _ in range(repeats))
    print(f"{'check':<8}{copies * len(files):>9,}{larger:>9.2f}{peak_mib():>10.0f}")
    print(f"The check takes {check / decoding:.2f} times as long as decoding.")
    print(f"{copies} times the images take {larger / check:.1f} times as long.")


if __name__ == "__main__":
    main()
