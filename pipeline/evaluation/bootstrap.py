"""The metrics on resamples of the test images, which show how much is owed to the choice of images.

Matching stays within an image, so it is done once. A resample is then a weight for each image:
the number of times that it was drawn.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.coco import OVERLAPS, RECALLS, STRICT, Outcomes, coco_outcomes
from rcnn.pipeline.evaluation.voc import judge

MEANS = ("mAP50", "mAP50_voc07", "AP", "AP75")
CELLS = 2**20  # the size of the working arrays: resamples times images, or times objects


def class_key(name: str) -> str:
    return f"classes.{name}.AP50"


def resampled(
    truth: Split, detections: Mapping[str, Detections], draws: int, seed: int
) -> dict[str, np.ndarray]:
    """The figures in MEANS, and each class's under its `class_key`, as (draws,) arrays.

    The resamples depend only on the seed and the image names, so two calls pair draw by draw.
    Where a resample has no object of a class, that class is NaN and is left out of the means;
    where it has none at all, the means are NaN too.
    """
    scorer = Scorer(truth, detections)
    batch = max(1, CELLS // max(1, len(truth.objects), *scorer.objects.sum(axis=1)))
    parts = [scorer(weights) for weights in resamples(list(truth.objects), draws, seed, batch)]
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def resamples(names: list[str], draws: int, seed: int, batch: int) -> Iterator[np.ndarray]:
    """How often each image is drawn: at least one array (n_images, up to `batch` resamples)."""
    rng, size = np.random.default_rng(seed), len(names)
    by_name = np.argsort(np.array(names, str))
    for start in range(0, max(draws, 1), batch):
        weights = np.zeros((size, min(batch, draws - start)))
        for column in weights.T:
            column[by_name] = np.bincount(rng.integers(size, size=size), minlength=size)
        yield weights


class Scorer:
    """`metrics.evaluate` for any number of copies of each image.

    Copies of a detection rank next to each other. That differs from real copies of the image
    only where it has a right and a wrong detection of one class with the same score.
    """

    def __init__(self, truth: Split, detections: Mapping[str, Detections]) -> None:
        self.classes = truth.classes
        shape = len(truth.classes), len(truth.objects)
        countable = [each.labels[~each.difficult] for each in truth.objects.values()]
        labels = np.concatenate([*countable, np.zeros(0, int)])
        images = np.repeat(np.arange(shape[1]), np.array(list(map(len, countable)), int))
        self.objects = csr_array((np.ones(len(labels), int), (labels, images)), shape)
        voc = judge(truth, detections)
        self.voc = _rankings(
            Outcomes(voc.images, voc.labels, voc.hits[None], ~voc.hits[None]), shape
        )
        self.coco = _rankings(coco_outcomes(truth, detections), shape)

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """The figures of `resampled`, for whole `weights` of shape (n_images, n_resamples)."""
        objects = self.objects @ weights
        areas, elevens = np.zeros((2, *objects.shape))
        coco = np.zeros((OVERLAPS, *objects.shape))
        for label, total in enumerate(np.maximum(objects, 1)):
            found, precision = self.voc[label][0].curves(weights)
            areas[label] = _integral(precision, found / total)
            elevens[label] = _integral(precision, (10 * found // total + 1) / 11)
            for overlap, ranking in enumerate(self.coco[label]):
                found, precision = ranking.curves(weights)
                reached = np.searchsorted(RECALLS, found / total, "right")
                coco[overlap, label] = _integral(precision, reached) / len(RECALLS)

        present = objects > 0
        count = np.where(present.any(axis=0), present.sum(axis=0), np.nan)
        terms = zip(MEANS, (areas, elevens, coco.mean(axis=0), coco[STRICT]), strict=True)
        means = {key: by_class.sum(axis=0) / count for key, by_class in terms}  # the absent add 0
        keys = map(class_key, self.classes)
        return means | dict(zip(keys, np.where(present, areas, np.nan), strict=True))


class _Ranking:
    """One class's right detections at one overlap, and the wrong ones between them, by image."""

    def __init__(self, images: np.ndarray, right: np.ndarray, wrong: np.ndarray, size: int) -> None:
        self.right = images[right]
        starts = np.append(0, np.cumsum(wrong)[right])
        before = images[wrong][: starts[-1]]  # those after the last right one change nothing
        self.wrong = csr_array((np.ones(len(before)), before, starts), (len(self.right), size))

    def curves(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each right detection: the objects found, and the best precision from there on.

        Both are (n_right, n_resamples).
        """
        found = weights[self.right].cumsum(axis=0)
        precision = found / np.maximum(found + (self.wrong @ weights).cumsum(axis=0), 1)
        return found, np.maximum.accumulate(precision[::-1])[::-1]


def _rankings(outcomes: Outcomes, shape: tuple[int, int]) -> list[list[_Ranking]]:
    """By class, and then by overlap; `shape` is (n_classes, n_images)."""
    starts = np.searchsorted(outcomes.labels, np.arange(shape[0] + 1))
    return [
        [
            _Ranking(outcomes.images[start:end], right[start:end], wrong[start:end], shape[1])
            for right, wrong in zip(outcomes.right, outcomes.wrong, strict=True)
        ]
        for start, end in pairwise(starts)
    ]


def _integral(precision: np.ndarray, reached: np.ndarray) -> np.ndarray:
    """The sum of each precision times the part of the recall axis that it adds."""
    return (precision * np.diff(reached, axis=0, prepend=0)).sum(axis=0)
