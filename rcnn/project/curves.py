"""A project's learning curve: its test scores when trained on growing shares of its images."""

from collections.abc import Iterator
from pathlib import Path

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.fingerprint import digest
from rcnn.pipeline.report.findings import LearningPoint
from rcnn.project.trials import scores, trial
from rcnn.stages import paths


def learning_curve(project: Path, points: int) -> Iterator[LearningPoint]:
    """Each point has twice the images of the one before, and includes them. The last is the
    project's own result."""
    if (whole := scores(project))["mAP50"] is None:
        raise InputError("The test split has no objects, so there is no learning curve.")
    train = Split.load(project / paths.TRAIN_LABELS)
    content = {record.name: record.sha256 for record in load_records(project / paths.IMAGES)}
    names = sorted(train.objects, key=lambda name: digest("curve", content[name]))
    for size in sorted({max(1, round(len(names) / 2**halvings)) for halvings in range(points)}):
        part = train.part(names[:size])
        if not (boxes := sum(int((~found.difficult).sum()) for found in part.objects.values())):
            continue
        metrics = whole
        if size < len(names):
            with trial(project, part) as folder:
                metrics = scores(folder)
        yield LearningPoint(images=size, boxes=boxes, mAP50=metrics["mAP50"], AP=metrics["AP"])
