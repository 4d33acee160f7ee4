"""What a part of the benchmark gives: tables of figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Cell = str | int | float | None
Point = tuple[float, float]  # seconds of training, and mAP50 in percent

METRICS = {"mAP50": "mAP50", "11-point": "mAP50_voc07", "AP": "AP", "AP75": "AP75"}


@dataclass
class Table:
    """Rows of cells by column title. With no rows, it is a note alone."""

    title: str
    rows: Sequence[Mapping[str, Cell]] = ()
    note: str = ""
    curves: dict[str, list[Point]] = field(default_factory=dict)  # for the chart

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        cells = [columns, *([text(row.get(column)) for column in columns] for row in self.rows)]
        lines = [f"| {' | '.join(line)} |" for line in cells]
        lines.insert(1, "|---" * len(columns) + "|")
        blocks = [f"### {self.title}", "\n".join(lines) if self.rows else "", self.note]
        return "\n\n".join(filter(None, blocks)) + "\n"


def text(cell: Cell) -> str:
    """A float gets three digits, or all those before the point."""
    if isinstance(cell, float):
        size = abs(float(f"{cell:.3g}"))
        return f"{cell:,.{sum(size < limit for limit in (100, 10, 1))}f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return " ".join((cell or "").replace("|", r"\|").split())


def accuracy(metrics: Mapping[str, Any]) -> dict[str, float | None]:
    """The cells for what `evaluate` returned, in percent."""
    return {
        title: None if metrics[key] is None else 100 * float(metrics[key])
        for title, key in METRICS.items()
    }
