"""`rcnn check`: what a data set holds, and what is wrong with it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rcnn.pipeline.errors import InputError

if TYPE_CHECKING:
    from rcnn.pipeline.data.survey import Survey

format_option = click.option(
    "--format",
    type=click.Choice(["auto", "voc", "coco", "yolo", "labelme", "csv"], case_sensitive=False),
    default="auto",
    help="Which labels to read, where a folder holds several kinds (data.format).",
)
on_error_option = click.option(
    "--on-error",
    type=click.Choice(["stop", "skip"]),
    default="stop",
    help="Stop at faulty images, or leave them out (dataset.on_error).",
)


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option(
    "--coco",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write what was read, after repairs, as a COCO file.",
)
@click.option(
    "--draw",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the images, with their labels drawn on, to this folder.",
)
@click.option("--train", default="auto", metavar="NAME", help="Split to train on (data.train).")
@click.option("--test", default="auto", metavar="NAME", help="Split to test on (data.test).")
@format_option
@on_error_option
def command(
    data: Path,
    as_json: bool,
    coco: Path | None,
    draw: Path | None,
    train: str,
    test: str,
    format: str,
    on_error: str,
) -> None:
    """Say what a data set holds and what is wrong with it.

    DATA is a folder or a label file: VOC, COCO, YOLO, LabelMe or CSV. The exit status is 1 if
    training would stop.
    """
    from rcnn.pipeline.data.reading import Reading
    from rcnn.pipeline.data.survey import export, refusal, survey
    from rcnn.pipeline.files import write_json

    try:
        reading = Reading(data, format, on_error)
        found = survey(reading, train, test)
    except InputError as error:
        if as_json:
            click.echo(json.dumps(refusal(error), indent=2))
        raise
    if (
        coco
        and coco.exists()
        and any(coco.samefile(f) for f in reading.files() if Path(f).exists())
    ):
        raise InputError(f"--coco {coco} is one of the data set's own files; choose another name.")
    click.echo(json.dumps(found.as_json(), indent=2) if as_json else found.describe())
    if coco:
        write_json(coco, export(found.images))
    if draw:
        _draw(found, draw)
    if reading.report.errors():
        raise InputError(reading.report.verdict())


def _draw(found: "Survey", folder: Path) -> None:
    from rcnn.pipeline.data.images import decode
    from rcnn.pipeline.data.records import image_bytes
    from rcnn.pipeline.drawing import draw_boxes
    from rcnn.pipeline.files import replacing
    from rcnn.pipeline.parallel import progress, thread_map

    def draw(name: str) -> None:
        file, objects = found.images[name].file, found.labels.objects[name]
        labels = [found.labels.classes[label] for label in objects.labels]
        picture = draw_boxes(decode(image_bytes(file), file), objects.boxes, labels)
        # The longer name can neither replace an image nor be paired with its labels later.
        with replacing(folder / f"{name}.boxes.jpg") as temporary:
            picture.save(temporary, quality=90)

    for _ in progress(thread_map(draw, found.images), "Drawing", len(found.images)):
        pass
