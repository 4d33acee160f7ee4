"""`rcnn curve`: whether more labels would pay."""

from pathlib import Path

import click

from rcnn.commands.init import set_up


@click.command("curve", context_settings={"show_default": True})
@click.option(
    "--project",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The project's folder.",
)
@click.option(
    "--points",
    type=click.IntRange(2, 12),
    default=4,
    help="Each has twice the images of the one before; the last has them all.",
)
def command(project: Path, points: int) -> None:
    """Train on growing shares of the images, and add a learning curve to the report.

    The project is first brought up to date, as by `rcnn train`. Its model stays as it is.
    """
    from rcnn.pipeline.memory import keep_freed_memory
    from rcnn.project.curves import learning_curve
    from rcnn.project.reproducing import reproduce
    from rcnn.stages import paths
    from rcnn.stages.curve_file import save_curve

    with set_up(None, project, None, (), read_data=False) as folder:
        if not reproduce(folder):
            raise click.exceptions.Exit(1)
        keep_freed_memory()
        curve = list(learning_curve(folder, points))
        save_curve(folder, curve)
        if not reproduce(folder, "--force", "--single-item", "evaluate"):
            raise click.exceptions.Exit(1)
    click.echo(f"\n{'Images':>8}{'Boxes':>9}{'mAP50':>8}{'AP':>8}")
    for point in curve:
        click.echo("{images:8,}{boxes:9,}{mAP50:8.3f}{AP:8.3f}".format(**point))
    click.echo(f"\nReport:   {folder / paths.REPORT}")
