"""`rcnn predict`: find objects in images and video with a trained model."""

from functools import partial
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.settings.shared import Device, Precision

if TYPE_CHECKING:
    from rcnn.pipeline.predicting.running import Log
    from rcnn.pipeline.predicting.sources import Sources
    from rcnn.pipeline.predicting.writers import Plan

LISTINGS, FOLDERS = ("json", "csv", "coco"), ("voc", "yolo", "labelme")
PATH = click.Path(path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _threshold(text: str) -> tuple[str | None, float]:
    name, equals, value = text.rpartition("=")
    if not 0 <= click.FLOAT(value) <= 1:
        raise ValueError(f"expected T or CLASS=T, with T from 0 to 1; found {text!r}.")
    return name if equals else None, float(value)


@click.command("predict", context_settings={"show_default": True})
@click.argument("model", type=PATH)
@click.argument("given", metavar="SOURCE...", nargs=-1, required=True, type=PATH)
@click.option(
    "--output", "-o", type=PATH, help="The file, or folder of labels. Default: standard output."
)
@click.option(
    "--format",
    type=click.Choice(LISTINGS + FOLDERS),
    help="The last three write a folder. Default: csv for a .csv file, else json.",
)
@click.option("--ids", type=FILE, help="For COCO results, the COCO labels whose ids to use.")
@click.option("--draw", type=PATH, help="Also draw the detections, in this folder.")
@click.option(
    "--threshold",
    type=_threshold,
    multiple=True,
    metavar="[CLASS=]T",
    help="The lowest score reported; repeat it for several classes, and use 0 for `rcnn score`. "
    "Default: the model's, for each class.",
)
@click.option(
    "--every", type=click.IntRange(min=1), default=1, metavar="N", help="Take every Nth frame."
)
@click.option(
    "--proposals",
    type=FILE,
    help="Boxes to score instead of Selective Search's, as `rcnn propose` writes them.",
)
@click.option("--weights", type=click.Path(), help="A folder with the backbone's weights.")
@click.option("--device", type=click.Choice(get_args(Device)), default="auto")
@click.option("--precision", type=click.Choice(get_args(Precision)), default="auto")
@click.option(
    "--cluster",
    metavar="HOST:PORT",
    help="A running Ray cluster to spread the work over, or none. Default: RCNN_CLUSTER.",
)
def command(
    model: Path,
    given: tuple[Path, ...],
    output: Path | None,
    format: str | None,
    ids: Path | None,
    draw: Path | None,
    threshold: tuple[tuple[str | None, float], ...],
    every: int,
    proposals: Path | None,
    weights: str | None,
    device: Device,
    precision: Precision,
    cluster: str | None,
) -> None:
    """Find objects in images and video.

    MODEL is a project or its results/model.safetensors. Each SOURCE is an image, a video or a
    folder. The default output is a list of {"image", "label", "score", "box"}, with "frame" and
    "time" for video; a box is [x1, y1, x2, y2] in zero-based pixel edges of the upright image. An
    unreadable file is named, the rest are done, and the exit status is 1.
    """
    from rcnn.commands.detecting import detection_job
    from rcnn.commands.outputs import require_folder
    from rcnn.pipeline.cluster.address import cluster_address
    from rcnn.pipeline.cluster.teams import hire
    from rcnn.pipeline.data.problems import plural
    from rcnn.pipeline.memory import keep_freed_memory
    from rcnn.pipeline.predicting.pictures import Pictures
    from rcnn.pipeline.predicting.running import Log, predict
    from rcnn.pipeline.predicting.sources import find_sources
    from rcnn.pipeline.proposals.given import ProposalFile

    address = cluster_address(option=cluster)
    is_csv = output and output.suffix.lower() == ".csv"
    format = format or ("coco" if ids else "csv" if is_csv else "json")
    log = Log(partial(click.echo, err=True))
    sources = find_sources(given, videos_in_folders=format in ("json", "csv") and not proposals)
    if proposals and sources.videos:
        raise InputError(f"{sources.videos[0]}: --proposals has boxes for images, not for video.")
    files, write = _plan(
        output, format, ids, sources, log, [model, *filter(None, [ids, proposals])]
    )
    if draw:
        require_folder("--draw", draw)
    pictures = Pictures(draw, sources) if draw else None
    boxes = ProposalFile(proposals) if proposals else None

    job = detection_job(model, files, every, threshold, weights, device, precision)
    keep_freed_memory()
    with hire(job, address) as team:  # torch is slow to import, so mistakes were told first
        classes = team.ask(attrgetter("classes"))
        results = predict(files, team.map, every, boxes, log)
        first = list(islice(results, 1))
        if first or not (log.failed and output):  # or else earlier results stay
            stream = chain(first, results)
            write(pictures.draw(stream) if pictures else stream, classes)
    log.note(log.summary())
    if log.failed:
        raise InputError(f"{plural(log.failed, 'file')} could not be done; see above.")


def _plan(
    output: Path | None,
    format: str,
    ids: Path | None,
    sources: "Sources",
    log: "Log",
    inputs: list[Path],
) -> "Plan":
    from rcnn.commands.outputs import opened, output_file, require_folder
    from rcnn.pipeline.predicting import writers
    from rcnn.pipeline.predicting.listings import EARLIER_OUTPUT

    if ids and format != "coco":
        raise InputError(f"--ids is for --format coco, not {format}.")
    if format in FOLDERS:
        if not output or output.suffix.lower() in (".json", ".csv", ".xml", ".txt"):
            raise InputError(f"--format {format} writes a file per image; give --output a folder.")
        require_folder("--output", output)
        return writers.plan_labels(output, format, sources, log)
    file = opened(output and output_file(output, [*sources.files, *inputs], EARLIER_OUTPUT))
    if format == "coco":
        return writers.plan_coco(file, ids, sources, log)
    return writers.plan_listing(file, format, sources)
