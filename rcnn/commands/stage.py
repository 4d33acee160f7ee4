"""`rcnn stage`: what `dvc.yaml` runs."""

import gc
import time

import click

STARTED = time.time()
GARBAGE_AFTER = 50_000  # new objects; Python's usual 700 would search often while torch is imported


@click.command("stage", hidden=True)
@click.argument("name")
def command(name: str) -> None:
    """Run one stage of the project in the working directory, without DVC."""
    gc.set_threshold(GARBAGE_AFTER)
    from rcnn.project.graph import STAGES
    from rcnn.project.runner import run_stage

    if name not in STAGES:
        raise click.BadParameter(f"choose from {', '.join(STAGES)}.", param_hint="NAME")
    run_stage(name, STARTED)
