"""Our Selective Search against OpenCV's, on one core: time, boxes, recall and mean best overlap."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from benchmarks.bench import Bench
from benchmarks.tables import Cell, Table
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.data.labels import Split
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


def row(title: str, truth: Split, found: dict[str, np.ndarray]) -> dict[str, Cell]:
    return {
        "Search": title,
        "Boxes": float(np.mean([len(boxes) for boxes in found.values()])),
        "Recall at IoU 0.5": proposal_recall(truth, found),
        "Mean best overlap": mean_best_overlap(truth, found),
    }


def run(bench: Bench) -> Iterator[Table]:
    examples, mode = bench.test_examples(100), bench.search_mode
    truth = bench.dataset.test.part(example.name for example in examples)
    pictures = {example.name: read_image(example.file) for example in examples}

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

    rows = [
        row(title, truth, found[title]) | {"ms an image": took, "Speed-up": ms["OpenCV"] / took}
        for title, took in ms.items()
    ]
    cut = {name: boxes[: len(found["OpenCV"][name])] for name, boxes in found["ours"].items()}
    rows.append(row("ours, at most OpenCV's per image", truth, cut))
    for count in 100, 300:
        for title in searches:
            first = {name: boxes[:count] for name, boxes in found[title].items()}
            rows.append(row(f"{title}, first {count}", truth, first))
    note = f"{len(pictures)} test images, {mode} mode, OpenCV {cv2.__version__}, one core."
    yield Table("Selective Search", rows, note)
