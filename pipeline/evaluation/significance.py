"""Whether one detector differs from another by more than noise: a paired bootstrap over images."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.bootstrap import MEANS, class_key, resampled
from rcnn.pipeline.evaluation.metrics import evaluate

CONFIDENCE = 0.95
DRAWS = 1000
MIN_IMAGES = 10  # with objects to find; resamples of fewer understate the noise
BETTER, WORSE, NOISE, SAME, FEW = "better", "worse", "within noise", "same", "too few images"


@dataclass(frozen=True)
class Change:
    """One figure of two detectors. The interval is that of b - a; without a test it is None."""

    a: float | None
    b: float | None
    change: float | None
    interval: tuple[float, float] | None = None
    verdict: str | None = None


def untested(a: float | None, b: float | None) -> Change:
    return Change(a, b, None if a is None or b is None else b - a)


def paired_changes(
    truth: Split, a: Mapping[str, Detections], b: Mapping[str, Detections], draws: int = DRAWS
) -> tuple[dict[str, Change], dict[str, Change]]:
    """The change in each of MEANS, and in each class's AP50.

    Each mean's interval holds by itself. Those of the classes hold all together (Bonferroni), so
    that many classes do not yield a finding by chance.
    """
    first, second = evaluate(truth, a), evaluate(truth, b)
    drawn_a, drawn_b = (resampled(truth, found, draws, seed=0) for found in (a, b))
    differences = {key: drawn_b[key] - drawn_a[key] for key in drawn_a}
    held = [np.unique(each.labels[~each.difficult]) for each in truth.objects.values()]
    images = np.bincount(np.concatenate([np.zeros(0, int), *held]), minlength=len(truth.classes))
    risk, with_objects = 1 - CONFIDENCE, sum(len(labels) > 0 for labels in held)
    means = {
        key: _tested(first[key], second[key], differences[key], with_objects, risk) for key in MEANS
    }
    risk /= max(1, int((images >= MIN_IMAGES).sum()))
    classes = {}
    for name, count in zip(truth.classes, images.tolist(), strict=True):
        before, after = (metrics["classes"][name]["AP50"] for metrics in (first, second))
        classes[name] = _tested(before, after, differences[class_key(name)], count, risk)
    return means, classes


def _tested(
    a: float | None, b: float | None, differences: np.ndarray, images: int, risk: float
) -> Change:
    """The interval spans both the resamples' percentiles and Student's t times their spread.

    Percentiles alone are too narrow for few images, and t alone where one image decides much.
    """
    if a is None or b is None:
        return untested(a, b)
    change = b - a
    if images < MIN_IMAGES:
        return Change(a, b, change, None, FEW)
    reach = stdtrit(images - 1, 1 - risk / 2) * np.nanstd(differences, ddof=1)
    ends = [change - reach, change + reach, *np.nanquantile(differences, [risk / 2, 1 - risk / 2])]
    low, high = np.clip([min(ends), max(ends)], -1, 1).round(12).tolist()
    verdict = BETTER if low > 0 else WORSE if high < 0 else SAME if low == high else NOISE
    return Change(a, b, change, (low, high), verdict)
