"""`rcnn stage`: what `dvc.yaml` runs."""

import time

import click

STARTED = time.time()


@click.command("stage", hidden=True)
@click.argument("name")
def command(name: str) -> None:
    """Run one stage of the project in the working directory, without DVC."""
    from rcnn.project.graph import STAGES
    from rcnn.project.runner import run_stage

    if name not in STAGES:
        raise click.BadParameter(f"choose from {', '.join(STAGES)}.", param_hint="NAME")
    run_stage(name, STARTED)
