"""`rcnn export`: a model as one ONNX file."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rcnn.pipeline.errors import InputError
from rcnn.stages import paths

if TYPE_CHECKING:
    import numpy as np

    from rcnn.pipeline.data.labels import Split
    from rcnn.pipeline.data.records import ImageRecord
    from rcnn.pipeline.detection.model import Model
    from rcnn.pipeline.exporting.leaving_out import Cached

UNMEASURED = (
    "What that costs was not measured. To measure it, export from the project's folder, with test "
    "images and its cache in place (rcnn train restores that)."
)
EARLIER_EXPORT = rb"\x08.?\x12\x04rcnn"  # protobuf: the format's version, then the producer's name


@click.command("export")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The .onnx file to write.",
)
@click.option("--weights", type=click.Path(), help="A folder with the backbone's weights.")
def command(model: Path, output: Path, weights: str | None) -> None:
    """Write MODEL as one ONNX file, from an image of any size to boxes, scores and labels.

    MODEL is a project or its model file, of frugal_rcnn or faster_rcnn. Selective Search cannot
    go in the file; given a project, this measures what leaving it out costs.
    """
    if missing := [name for name in ("onnx", "onnxscript") if not find_spec(name)]:
        raise InputError(f"Exporting needs {' and '.join(missing)}: pip install 'rcnn[onnx]'")
    if output.suffix.lower() != ".onnx":
        raise InputError(f"--output {output} must end in .onnx; name another file.")

    from rcnn.commands.outputs import output_file
    from rcnn.pipeline.detection.describing import Describer
    from rcnn.pipeline.detection.model import Model
    from rcnn.pipeline.detection.rules import PaperRules
    from rcnn.pipeline.exporting import frugal, papers
    from rcnn.pipeline.exporting.file import export
    from rcnn.pipeline.exporting.leaving_out import left_out
    from rcnn.pipeline.files import write_bytes
    from rcnn.pipeline.networks.device import choose_hardware
    from rcnn.pipeline.networks.weights import weights_trained_on
    from rcnn.pipeline.papers.describing import PaperDescriber
    from rcnn.pipeline.predicting.finding import open_backbone
    from rcnn.project.locating import model_file, project_weights

    file = model_file(model)
    target = output_file(output, [file], EARLIER_EXPORT)
    loaded, hardware = Model.load(file), choose_hardware("cpu", "float32")
    about, arrays, rules = loaded.description, loaded.network_weights(), loaded.description.regions
    if not isinstance(rules, PaperRules):
        wanted, location = about.backbone, weights or project_weights(file)
        found = weights_trained_on(wanted.name, wanted.sha256, location)
        backbone = open_backbone(wanted, found, hardware)
        describe = partial(frugal.describe, backbone, Describer(arrays, rules, hardware))
    elif rules.architecture.rpn:
        describe = partial(papers.describe, PaperDescriber(arrays, rules, hardware))
    else:
        raise InputError(
            f"This {about.method} model has no region proposal network, and its proposals cannot "
            "go in an ONNX file. Train with -S method=frugal_rcnn, or with -S method=faster_rcnn "
            "and its proposals.source left at none."
        )
    write_bytes(target, export(loaded, describe))
    click.echo(f"Wrote {output} ({target.stat().st_size / 1e6:.0f} MB).")
    if name := left_out(loaded):
        click.echo(f"{name} is left out: the export has only the RPN's regions.")
        click.echo(_measured(loaded, file) or UNMEASURED)


def read_cache(project: Path) -> "tuple[Split, list[ImageRecord], Cached]":
    """A project's test labels, their images, and a reader of an image's map and proposals."""
    from rcnn.pipeline.data.labels import Split
    from rcnn.pipeline.data.records import load_records
    from rcnn.pipeline.feature_map import FeatureMap
    from rcnn.pipeline.hdf5 import read_hdf5
    from rcnn.pipeline.tables import Table

    truth, proposals = Split.load(project / paths.TEST_LABELS), Table(project / paths.PROPOSALS)

    def cached(record: "ImageRecord") -> "tuple[FeatureMap, np.ndarray]":
        found = FeatureMap(**read_hdf5(project / paths.map_file(record.sha256)))
        return found, proposals[record.sha256]["boxes"]

    records = load_records(project / paths.IMAGES)
    return truth, [record for record in records if record.name in truth.objects], cached


def _measured(model: "Model", file: Path) -> str | None:
    """None unless the file is a project's model, and the project's cache is whole and fits it."""
    from rcnn.pipeline.detection.rules import BackboneIdentity
    from rcnn.pipeline.exporting.leaving_out import cost
    from rcnn.pipeline.networks.device import choose_hardware

    project = file.absolute().parent.parent
    try:
        backbone = BackboneIdentity.model_validate_json((project / paths.BACKBONE).read_bytes())
        if not file.samefile(project / paths.MODEL) or backbone != model.description.backbone:
            return None
        return cost(model, *read_cache(project), choose_hardware())
    except (OSError, KeyError, ValueError):
        return None
