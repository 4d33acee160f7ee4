"""A comparison as text for the terminal."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from rcnn.pipeline.data.problems import plural
from rcnn.pipeline.evaluation.metrics import MAX_CLASSES_SHOWN, TABLE_WIDTH
from rcnn.pipeline.evaluation.significance import (
    BETTER,
    CONFIDENCE,
    FEW,
    MIN_IMAGES,
    NOISE,
    SAME,
    WORSE,
    Change,
)
from rcnn.project.comparing import Comparison

CONCLUSIONS = {
    BETTER: "B is better than A in mAP50, by more than the noise of {images}.",
    WORSE: "B is worse than A in mAP50, by more than the noise of {images}.",
    NOISE: "The change in mAP50 is within the noise of {images}.",
    SAME: "A and B have the same mAP50 on {images}.",
    FEW: f"No noise test: it needs {MIN_IMAGES} test images with objects, and there are fewer.",
    None: "No noise test: the test images have no objects to find.",
}


def describe(result: Comparison) -> str:
    """The differences, the tables, any notes and the conclusion, with no final newline."""
    level = f"{CONFIDENCE:.0%}"
    sections = [
        [_name("A", result.a), _name("B", result.b)],
        [*_settings(result), *_data(result)],
        _table("Metric", result.metrics, f"{level} interval"),
        _classes(result.classes, f"joint {level} interval"),
        [_wrap(f"Note: {note}", "  ") for note in result.notes],
        [_wrap(_conclusion(result))],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _name(side: str, version: Mapping[str, str | None]) -> str:
    place = f"commit {commit[:7]}" if (commit := version["commit"]) else version["project"]
    return f"{side}: {version['name']}" + ("" if place == version["name"] else f" ({place})")


def _settings(result: Comparison) -> Iterator[str]:
    def value(sides: dict[str, Any], side: str) -> str:
        found = sides.get(side, "(absent)")
        return found if isinstance(found, str) else json.dumps(found, default=str)

    yield "Settings:" if result.settings else "Settings: the same"
    width = max(map(len, result.settings), default=0)
    for key, sides in result.settings.items():
        yield f"  {key:<{width}}  {value(sides, 'a')} -> {value(sides, 'b')}"
    if result.code:
        yield _wrap(f"Code: differs in {', '.join(result.code)}", "  ")


def _data(result: Comparison) -> Iterator[str]:
    if result.same_data or not result.data:
        yield "Data: " + {True: "the same", False: "differs", None: "unknown"}[result.same_data]
        return
    yield "Data:"
    for split, change in result.data.items():
        counts = {kind: getattr(change, kind) for kind in ("added", "removed", "relabelled")}
        edits = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        yield f"  {split:<11}  {change.a:,} -> {plural(change.b, 'image')} ({edits or 'the same'})"


def _classes(classes: Mapping[str, Change], interval: str) -> list[str]:
    """From the largest gain to the largest loss. Of many, those beyond noise are shown first."""
    changes = {name: change.change or 0 for name, change in classes.items()}
    ranked = sorted(
        classes, key=lambda n: (classes[n].verdict not in (BETTER, WORSE), -abs(changes[n]))
    )
    shown = sorted(ranked[:MAX_CLASSES_SHOWN], key=lambda name: -changes[name])
    lines = _table("AP50 by class", {name: classes[name] for name in shown}, interval)
    if hidden := len(classes) - len(shown):
        lines.append(f"and {hidden:,} more; --json lists them all")
    return lines


def _table(title: str, changes: Mapping[str, Change], interval: str) -> list[str]:
    rows = [
        [name, _figure(c.a), _figure(c.b), _figure(c.change, "+"), _span(c), c.verdict or ""]
        for name, c in changes.items()
        if (c.a, c.b) != (None, None)
    ]
    if not rows:
        return []
    rows.insert(0, [title, "A", "B", "Change", interval * any(row[4] for row in rows), ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<>>>><", widths, strict=True))
    return [layout.format(*row).rstrip() for row in rows]


def _figure(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.3f}"


def _span(change: Change) -> str:
    return " to ".join(_figure(end, "+") for end in change.interval or ())


def _conclusion(result: Comparison) -> str:
    if result.untested:
        return f"No noise test: {result.untested}"
    images = plural(result.images or 0, "test image")
    return CONCLUSIONS[result.metrics["mAP50"].verdict].format(images=images)


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, TABLE_WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
