"""`rcnn predict`: find objects in images with a trained model."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, get_args

import click

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import replacing
from rcnn.pipeline.settings.shared import Device, Precision

EARLIER_OUTPUT = rb'\[(\]|\{"image":)'
DRAWN_SUFFIX = ".detections.jpg"  # so named, a picture neither replaces an image nor gets labels


@click.command("predict", context_settings={"show_default": True})
@click.argument("model", type=click.Path(path_type=Path))
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The JSON file to write, instead of standard output.",
)
@click.option(
    "--draw",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the images, with the detections drawn on, to this folder.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="T",
    help="The lowest score reported; use 0 for `rcnn score`. Default: the model's, for each class.",
)
@click.option(
    "--proposals",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Boxes to score instead of Selective Search's, as `rcnn propose` writes them.",
)
@click.option("--weights", type=click.Path(), help="A folder with the backbone's weights.")
@click.option("--device", type=click.Choice(get_args(Device)), default="auto")
@click.option("--precision", type=click.Choice(get_args(Precision)), default="auto")
def command(
    model: Path,
    sources: tuple[Path, ...],
    output: Path | None,
    draw: Path | None,
    threshold: float | None,
    proposals: Path | None,
    weights: str | None,
    device: Device,
    precision: Precision,
) -> None:
    """Find objects in images.

    MODEL is a project or its results/model.safetensors. Each SOURCE is an image or a folder of
    images. The output is a list of {"image", "label", "score", "box"}; a box is [x1, y1, x2, y2]
    in zero-based pixel edges of the upright image. An unreadable image is named, the rest are
    done, and the exit status is 1.
    """
    from rcnn.commands.outputs import output_file
    from rcnn.detector import Detector, model_file
    from rcnn.pipeline.data.images import find_images, read_image
    from rcnn.pipeline.data.problems import plural
    from rcnn.pipeline.drawing import draw_boxes
    from rcnn.pipeline.memory import keep_freed_memory
    from rcnn.pipeline.networks.device import torch_threads
    from rcnn.pipeline.parallel import core_count, progress, thread_map
    from rcnn.pipeline.proposals.given import ProposalFile

    images = [
        path
        for path in dict.fromkeys(find_images(sources))
        if path in sources or not path.name.endswith(DRAWN_SUFFIX)
    ]
    target = output_file(output, [*images, model_file(model)], EARLIER_OUTPUT) if output else None
    root = os.path.commonpath([os.path.abspath(path.parent) for path in images or [Path()]])
    given = ProposalFile(proposals) if proposals else None
    keep_freed_memory()
    detector = Detector.load(model, weights=weights, device=device, precision=precision)

    def detect(path: Path) -> list[dict[str, object]] | InputError:
        try:
            pixels = read_image(path)
        except InputError as error:
            return error
        found = detector(pixels, threshold, proposals=given[path] if given else None)
        if draw:
            with replacing(draw / (os.path.relpath(path, root) + DRAWN_SUFFIX)) as temporary:
                picture = draw_boxes(pixels, found.boxes, list(found.labels), found.scores)
                picture.save(temporary, quality=90)
        return found.records(str(path))

    written = failed = 0
    with _opened(target) as file, torch_threads(max(1, core_count() // max(1, len(images)))):
        file.write("[")
        for result in progress(thread_map(detect, images), "Predicting", len(images)):
            if isinstance(result, InputError):
                failed += 1
                click.echo(f"Skipped {result}", err=True)
                continue
            for record in result:
                file.write((",\n" if written else "\n") + json.dumps(record))
                written += 1
        file.write("\n]\n")
    done = plural(len(images) - failed, "image")
    click.echo(f"Found {plural(written, 'object')} in {done}.", err=True)
    if failed:
        raise InputError(f"{plural(failed, 'image')} could not be read; see above.")


@contextmanager
def _opened(target: Path | None) -> Iterator[TextIO]:
    if target is None:
        yield sys.stdout
    else:
        with replacing(target) as temporary, temporary.open("w", newline="\n") as file:
            yield file
