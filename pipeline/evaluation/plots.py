"""The curves behind the metrics: CSV files for `dvc plots`, and one picture."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps, style
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.recall import recall_curve
from rcnn.pipeline.evaluation.voc import Curve, class_curves
from rcnn.pipeline.files import replacing, write_text

RECALLS = np.arange(101) / 100
OVERLAPS = np.arange(50, 101) / 100
MAX_NAMED = 20  # up to this many classes are all in the legend
LOWEST_NAMED = 10  # beyond that, only this many, those with the lowest AP
MAX_NAME_LENGTH = 26


def write_plots(
    folder: Path,
    truth: Split,
    detections: Mapping[str, Detections],
    proposals: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Write `pr.csv`, `proposal_recall.csv` and `pr.png`; the same inputs give the same bytes.

    The arguments are those of `metrics.evaluate`. A CSV with nothing to show has only its header.
    """
    curves = class_curves(truth, detections)
    sampled = [curve.sample(len(RECALLS)) for curve in curves.values()]
    mean = np.mean(sampled, axis=0) if curves else None
    covered = None if proposals is None else recall_curve(truth, proposals, OVERLAPS)
    _write_csv(folder / "pr.csv", "recall,precision", RECALLS, mean)
    _write_csv(folder / "proposal_recall.csv", "iou,recall", OVERLAPS, covered)
    # The default style keeps a user's matplotlibrc out of the result.
    with style.context("default"), warnings.catch_warnings(), replacing(folder / "pr.png") as path:
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _figure(curves, mean).savefig(path, format="png", metadata={"Software": None})


def _write_csv(path: Path, header: str, xs: np.ndarray, ys: np.ndarray | None) -> None:
    rows = [] if ys is None else [f"{x:.2f},{y:.5f}" for x, y in zip(xs, ys, strict=True)]
    write_text(path, "\n".join([header, *rows, ""]))


def _figure(curves: dict[str, Curve], mean: np.ndarray | None) -> Figure:
    figure = Figure(figsize=(9, 5.4), dpi=110)
    axes = figure.add_axes((0.07, 0.1, 0.6, 0.82))  # fixed, as automatic layout draws twice
    axes.set(xlim=(0, 1.01), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision")
    axes.set_title("Precision against recall at IoU 0.5", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    if mean is None:
        axes.text(0.5, 0.5, "No objects to find", ha="center")
        return figure

    ranked = sorted(curves, key=lambda name: -curves[name].area())
    named, title = ranked, "AP50"
    if len(ranked) > MAX_NAMED:
        named = ranked[-LOWEST_NAMED:]
        title = f"AP50: the lowest {LOWEST_NAMED} of {len(ranked):,} classes"
        others = [_corners(curves[name]) for name in ranked[:-LOWEST_NAMED]]
        opacity = float(np.clip(10 / len(others), 0.04, 0.4))
        axes.add_collection(LineCollection(others, colors="0.5", linewidths=0.7, alpha=opacity))
    if len(curves) > 1:
        label = f"{np.mean([curve.area() for curve in curves.values()]):.3f}  mean of all"
        axes.plot(RECALLS, mean, color="black", linewidth=2.5, label=label, zorder=3)
    for name in named:
        slot = sorted(named).index(name)  # by name, so a class keeps its colour between runs
        short = name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + "…"
        axes.plot(
            *_corners(curves[name]).T,
            color=colormaps["tab10"](slot % 10),
            linestyle="-" if slot < 10 else "--",
            linewidth=1.3,
            label=f"{curves[name].area():.3f}  {short}",
        )
    legend = figure.legend(
        title=title, loc="upper left", bbox_to_anchor=(0.68, 0.95), frameon=False, fontsize=9
    )
    legend.set_alignment("left")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _corners(curve: Curve) -> np.ndarray:
    """The curve as a staircase of (recall, precision) rows, which ends on the axis."""
    levels = np.append(curve.precision, 0)
    recalls = np.arange(len(levels)) / curve.objects
    return np.column_stack([recalls.repeat(2)[1:], levels.repeat(2)[:-1]])
