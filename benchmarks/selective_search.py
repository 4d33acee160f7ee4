"""Our Selective Search against OpenCV's, on one core: time, boxes, recall and mean best overlap.

python benchmarks/selective_search.py DATA [--split mini_val] [--images 100] [--mode fast]
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import click
import cv2
import numpy as np

from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.evaluation.recall import mean_best_overlap, proposal_recall
from rcnn.pipeline.parallel import progress
from rcnn.pipeline.proposals.selective_search import selective_search

OPENCV_MODES = {
    "single": "switchToSingleStrategy",
    "fast": "switchToSelectiveSearchFast",
    "quality": "switchToSelectiveSearchQuality",
}


def opencv_search(image: np.ndarray, mode: str) -> np.ndarray:
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    getattr(search, OPENCV_MODES[mode])()
    boxes = np.array(search.process(), np.float32)  # x, y, width, height
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def print_row(title: str, truth: Split, found: dict[str, np.ndarray], ms: str = "") -> None:
    count = np.mean([len(boxes) for boxes in found.values()])
    recall, mabo = proposal_recall(truth, found), mean_best_overlap(truth, found)
    print(f"{title:<32}{ms:>10}{count:>8.0f}{recall:>8.3f}{mabo:>8.3f}")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--split", default="mini_val", help="The split to measure on.")
@click.option("--other", default="mini_train", help="Another split, which the reader needs.")
@click.option("--images", type=click.IntRange(min=1), default=100, help="The split's first N.")
@click.option("--mode", type=click.Choice(list(OPENCV_MODES)), default="fast")
def main(data: Path, split: str, other: str, images: int, mode: str) -> None:
    try:
        dataset = load_dataset(data, train=other, test=split)
    except InputError as error:
        raise click.ClickException(str(error)) from None
    truth = Split(dataset.test.classes, dict(islice(dataset.test.objects.items(), images)))
    pictures = {name: read_image(dataset.root / name) for name in truth.objects}

    cv2.setNumThreads(1)
    searches: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "OpenCV": partial(opencv_search, mode=mode),
        "ours": partial(selective_search, mode=mode),
    }
    for search in searches.values():
        search(next(iter(pictures.values())))  # compile the kernels and build OpenCV's tables
    found: dict[str, dict[str, np.ndarray]] = {title: {} for title in searches}
    ms = dict.fromkeys(searches, 0.0)
    # Taking turns exposes both to the same changes in the machine's load.
    for name, picture in progress(pictures.items(), "Searching", len(pictures)):
        for title, search in searches.items():
            start = time.perf_counter()
            found[title][name] = search(picture)
            ms[title] += 1000 * (time.perf_counter() - start) / len(pictures)

    print(f"{len(pictures)} images of {split}, {mode} mode, OpenCV {cv2.__version__}, one core")
    print(f"{'':<32}{'ms/image':>10}{'boxes':>8}{'recall':>8}{'MABO':>8}")
    for title in searches:
        print_row(title, truth, found[title], f"{ms[title]:.1f}")
    cut = {name: boxes[: len(found["OpenCV"][name])] for name, boxes in found["ours"].items()}
    print_row("ours, at most OpenCV's per image", truth, cut)
    for count in 100, 300:
        for title in searches:
            first = {name: boxes[:count] for name, boxes in found[title].items()}
            print_row(f"{title}, first {count}", truth, first)
    print(f"Ours is {ms['OpenCV'] / ms['ours']:.1f} times as fast. Recall is at IoU 0.5.")


if __name__ == "__main__":
    main()
