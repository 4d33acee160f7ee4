"""`python -m benchmarks`: every figure of the docs."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click

from benchmarks.bench import ROOT, Bench
from benchmarks.keeping import code_fingerprint
from benchmarks.methods import METHODS
from benchmarks.parts import DEFAULT, PARTS, run_part, summary
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import read_json
from rcnn.pipeline.fingerprint import digest
from rcnn.pipeline.parallel import core_count
from rcnn.pipeline.proposals.modes import MODES
from rcnn.pipeline.settings.frugal import PRESETS
from rcnn.pipeline.store import VARIABLE
from rcnn.project.params import PATH_KEYS

CHART = "accuracy_against_time.png"
COUNT = click.IntRange(min=1)
POSITIVE = click.FloatRange(min=0, min_open=True)
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)


def listed(name: str, kind: click.ParamType, default: str, help: str) -> Callable[..., Any]:
    """An option whose values are joined by commas."""

    def convert(context: click.Context, option: click.Parameter, text: str) -> tuple[Any, ...]:
        return tuple(kind.convert(word, option, context) for word in text.split(",") if word)

    return click.option(name, default=default, callback=convert, metavar="A,B", help=help)


def anchored(assignment: str) -> str:
    """The setting with its path made absolute, since the projects lie elsewhere."""
    key, _, value = assignment.partition("=")
    if key in ("store", "data.path"):
        raise click.UsageError(f"-S {key}: the benchmark sets this itself.")
    if key.endswith(PATH_KEYS) and value not in ("", "null"):
        return f"{key}={Path(value).expanduser().absolute()}"
    return assignment


@click.command(
    context_settings={"show_default": True},
    epilog="\b\nParts (* runs by default):\n"
    + "\n".join(f"{' *'[name in DEFAULT]} {name:17}{summary(name)}" for name in PARTS),
)
@click.argument("data", type=EXISTING)
@click.argument("parts", metavar="[PART]...", nargs=-1, type=click.Choice(PARTS))
@click.option("-S", "assignments", metavar="KEY=VALUE", multiple=True, help="As for rcnn train.")
@click.option("--output", type=FOLDER, help="For the JSON and the chart. Default: in build/.")
@click.option("--work", type=FOLDER, help="Keep projects, data and peers here, and reuse them.")
@listed("--sizes", click.IntRange(min=5), "20,200,2000", "Images in the subsets of DATA.")
@listed("--photo-sizes", click.IntRange(min=5), "20,200", "The same, at 12 megapixels.")
@listed("--qualities", click.Choice(list(PRESETS)), ",".join(PRESETS), "For `quality`.")
@listed("--methods", click.Choice(METHODS), "", "For `methods`, `sizes` and `features`.")
@click.option("--images", type=COUNT, help="In place of each part's own number of images.")
@click.option("--repeats", type=COUNT, help="In place of each part's own number of runs or draws.")
@click.option("--seed", default=0, help="For `suspects` and `faults`.")
@click.option("--peer-budget", type=POSITIVE, default=4.0, help="A peer's time, over our cold run.")
@click.option("--peer-seconds", type=POSITIVE, help="Instead, a fixed time, so runs can be reused.")
@click.option("--peer-points", type=COUNT, default=2, help="Evenly spaced evaluations of a peer.")
@click.option("--yolo-weights", type=EXISTING, help="Ultralytics' pretrained file, as yolo26n.pt.")
@click.option("--search-mode", type=click.Choice(list(MODES)), default="fast")
@click.option("--draw", is_flag=True, help="For `predict_memory`: draw the detections too.")
@click.option("--kills", type=COUNT, default=50, help="For `faults`.")
@click.option("--disk", type=EXISTING, help="For `faults`: a small file system to fill.")
def main(
    data: Path,
    parts: tuple[str, ...],
    assignments: tuple[str, ...],
    output: Path | None,
    work: Path | None,
    **options: Any,
) -> None:
    """Measure on DATA, print Markdown tables, save them as JSON, and chart accuracy against time.

    The parts share one cold run for each data set and settings. With --work, later commands do
    too, while the code, the data and the number of cores stay the same.
    """
    # The commands that are timed run this checkout's code, each with its project's own store.
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), *inherited])
    os.environ.pop(VARIABLE, None)
    about = {
        "data": data.name,
        "settings": list(assignments),
        "machine": f"{core_count()} cores, {platform.machine()}, torch {version('torch')}",
        "code": code_fingerprint()[:12],
    }
    output = output or ROOT / "build" / "benchmarks" / f"{data.name}-{digest(assignments)[:6]}"
    with ExitStack() as stack:
        work = work or Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        bench = Bench(data, tuple(map(anchored, assignments)), work, **options)
        try:
            bench.settings()
        except InputError as error:
            raise click.ClickException(str(error)) from None
        work.mkdir(parents=True, exist_ok=True)
        print("##", data.name, *assignments, f"({about['machine']})\n", flush=True)
        failed = [
            name
            for name in dict.fromkeys(parts or DEFAULT)
            if not run_part(name, bench, about, output / f"{name}.json")
        ]
    draw_chart(output, about)
    print(f"The figures are in {output}", file=sys.stderr)
    if failed:
        raise click.ClickException(f"These parts failed: {', '.join(failed)}.")


def draw_chart(output: Path, about: dict[str, Any]) -> None:
    """Draw the curves of all parts saved in `output` for the same data, settings and code."""
    files = (output / f"{name}.json" for name in PARTS)
    saved = (read_json(file) for file in files if file.is_file())
    tables = (table for part in saved if part["about"] == about for table in part["tables"])
    if curves := {name: points for table in tables for name, points in table["curves"].items()}:
        from benchmarks.chart import draw

        draw(curves, f"{about['data']} ({about['machine']})", output / CHART)


if __name__ == "__main__":
    main()
