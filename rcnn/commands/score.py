"""`rcnn score`: our evaluator, for anyone's detections."""

import json
from pathlib import Path

import click

from rcnn.commands.check import format_option, on_error_option


@click.command()
@click.argument("truth", type=click.Path(path_type=Path))
@click.argument("detections", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--split",
    metavar="NAME",
    help="The split to score, or `all`. Default: the test split, or all images if there is none.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the metrics as JSON.")
@format_option
@on_error_option
def command(
    truth: Path, detections: Path, split: str | None, as_json: bool, format: str, on_error: str
) -> None:
    """Score detections against a data set's labels.

    TRUTH is a folder or a label file, as for `rcnn check`. DETECTIONS is JSON or CSV, as
    `rcnn predict` writes them, or COCO results.
    """
    from rcnn.pipeline.data import problems
    from rcnn.pipeline.data.scoring import load_detections, load_truth
    from rcnn.pipeline.evaluation.metrics import describe, evaluate

    labels = load_truth(truth, split, format, on_error)
    found = load_detections(detections, labels)
    images = problems.plural(len(labels.images), "image")
    count = problems.plural(sum(map(len, found.values())), "detection")
    notes = problems.describe(labels.reading.report.problems, 3)
    click.echo("\n".join([f"Scoring {count} on {labels.title} ({images})", *notes]), err=True)
    metrics = {"method": None, **evaluate(labels.labels, found)}
    click.echo(json.dumps(metrics, indent=2) if as_json else describe(metrics))
