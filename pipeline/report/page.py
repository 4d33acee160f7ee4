"""The report as one HTML file, which runs no script and loads nothing."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.data.problems import plural, printable
from rcnn.pipeline.evaluation.plots import RECALLS
from rcnn.pipeline.report.advice import advise
from rcnn.pipeline.report.charts import Axes, ticks
from rcnn.pipeline.report.crops import crops
from rcnn.pipeline.report.findings import Findings
from rcnn.pipeline.report.galleries import (
    SUSPECTS_SHOWN,
    suspects_shown,
    worst_false_alarms,
    worst_misses,
)
from rcnn.pipeline.report.matrix import matrix


def render(findings: Findings, read: Callable[[str], Photo]) -> str:
    """The page; the same findings give the same text. `read` gives an image by its name."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": percent, "plural": plural, "number": _number}
    templates.globals |= {"Axes": Axes, "ticks": ticks, "RECALLS": RECALLS}
    misses, alarms = worst_misses(findings), worst_false_alarms(findings)
    suspects = suspects_shown(findings)
    curves = [each.curve.sample(len(RECALLS)) for each in findings.classes]
    page = templates.get_template("page.html").render(
        run=findings,
        mean_curve=np.mean(curves, axis=0) if curves else None,
        losses={k: v for k, v in findings.losses.items() if k != "step" and len(v) > 1 and v.any()},
        matrix=matrix(findings.outcomes.confusions()),
        misses=misses,
        alarms=alarms,
        suspects=suspects[:SUSPECTS_SHOWN],
        later_missing=suspects[SUSPECTS_SHOWN:],
        crops=crops([*misses, *alarms, *(each for _, each in suspects)], read),
        advice=advise(findings),
    )
    return printable(page)


def percent(share: float | None, digits: int = 0) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def _number(value: float) -> str:
    return f"{value:,.10g}"
