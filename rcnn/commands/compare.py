"""`rcnn compare`: what changed between two runs, and whether it is more than noise."""

import json
from dataclasses import asdict
from pathlib import Path

import click


@click.command()
@click.argument("a")
@click.argument("b", default="workspace")
@click.option(
    "--project",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where revisions, experiments and `workspace` are looked up. Default: the project here.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
def command(a: str, b: str, project: Path | None, as_json: bool) -> None:
    """Compare two runs, and test the change against noise.

    A and B are each a git revision, a DVC experiment, a project's folder, or `workspace`, which
    is the default for B. Changes are B minus A. Nothing is run, fetched or written.
    """
    from rcnn.project.comparing import compare
    from rcnn.project.comparison_text import describe
    from rcnn.project.recorded import load_run
    from rcnn.project.versions import find_project, resolve

    home = find_project(project)
    first, second = resolve(a, home), resolve(b, home)
    result = compare(load_run(first), load_run(second))
    click.echo(json.dumps(asdict(result), indent=2, default=str) if as_json else describe(result))
