"""`rcnn init`: make a project, or bring one up to date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click


def project_options(function: Callable[..., None]) -> Callable[..., None]:
    """The arguments that `init` and `train` share."""
    options = [
        click.argument("data", required=False, type=click.Path(path_type=Path)),
        click.option(
            "--project",
            type=click.Path(file_okay=False, path_type=Path),
            help="The project's folder. Default: this one if it is a project, else DATA-detector.",
        ),
        click.option(
            "--params",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="A YAML file of settings to write into params.yaml.",
        ),
        click.option(
            "-S",
            "--set",
            "assignments",
            metavar="KEY=VALUE",
            multiple=True,
            help="A setting to write after those, such as quality=fast. May be repeated.",
        ),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@contextmanager
def set_up(
    data: Path | None,
    project: Path | None,
    params: Path | None,
    assignments: tuple[str, ...],
    read_data: bool,
) -> Iterator[Path]:
    """Prepare the project that the arguments name, and keep other runs out of it meanwhile."""
    from rcnn.project.params import read_changes
    from rcnn.project.preparing import claimed, default_project, prepare

    changes = read_changes(params, assignments)
    if data:
        changes["data.path"] = str(data.expanduser().absolute())
    project = project.expanduser() if project else default_project(data)
    with claimed(project):
        prepare(project, changes, read_data)
        with claimed(project):  # a new one can be claimed only now
            yield project


@click.command("init")
@project_options
def command(
    data: Path | None, project: Path | None, params: Path | None, assignments: tuple[str, ...]
) -> None:
    """Make a project for a data set, without training.

    DATA is a folder or a label file; an existing project needs none. A project is a git and DVC
    repository with its own params.yaml and dvc.yaml.
    """
    with set_up(data, project, params, assignments, read_data=True) as folder:
        click.echo(f"The project is in {folder.resolve()}; there, run `rcnn train` or `dvc repro`.")
