"""`rcnn train`: from labelled images to a detector."""

from pathlib import Path

import click

from rcnn.commands.init import project_options, set_up


@click.command("train")
@project_options
@click.option(
    "--warm",
    is_flag=True,
    help="Go on from the present model's network, which is quicker than training a new one. Later "
    "runs do too, until -S frugal_rcnn.finetune.start=null.",
)
def command(
    data: Path | None,
    project: Path | None,
    params: Path | None,
    assignments: tuple[str, ...],
    warm: bool,
) -> None:
    """Train and evaluate a detector, redoing only what has changed.

    DATA is a folder or a label file; an existing project needs none. A run that was stopped
    goes on where it was.
    """
    from rcnn.project.reproducing import reproduce, summary

    with set_up(data, project, params, assignments, read_data=False) as folder:
        if warm:
            from rcnn.project.warming import set_start

            set_start(folder)
        if not reproduce(folder):
            raise click.exceptions.Exit(1)
        click.echo(summary(folder))
