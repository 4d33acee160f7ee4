"""`rcnn sample`: write the built-in data set."""

from pathlib import Path

import click

COUNT = click.IntRange(min=1)


@click.command("sample", context_settings={"show_default": True})
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--train", type=COUNT, default=64, metavar="N", help="Images to train on.")
@click.option("--test", type=COUNT, default=24, metavar="N", help="Images to test on.")
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="S", help="Picks the pictures."
)
def command(folder: Path, train: int, test: int, seed: int) -> None:
    """Write a small labelled data set of drawn shapes.

    FOLDER must be new or empty. It gets the Pascal VOC layout, with the splits train and test.
    """
    from rcnn.pipeline.data.sample import write_sample

    write_sample(folder, train=train, test=test, seed=seed)
    click.echo(f"Wrote {train} training and {test} test images to {folder}")
