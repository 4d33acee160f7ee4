"""The learning curve that `rcnn curve` leaves for the report.

It is no DVC dependency, as it need not exist. Instead it names the run that it was made for, and
is read for no other.
"""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from rcnn.pipeline.files import write_text
from rcnn.pipeline.fingerprint import digest, file_digest
from rcnn.pipeline.report.findings import LearningPoint
from rcnn.stages import paths


class CurveFile(BaseModel):
    run: str
    points: list[LearningPoint]


def save_curve(project: Path, points: list[LearningPoint]) -> None:
    content = CurveFile(run=_run(project), points=points)
    write_text(project / paths.CURVE, content.model_dump_json(indent=2) + "\n")


def load_curve(project: Path) -> list[LearningPoint]:
    try:
        content = CurveFile.model_validate_json((project / paths.CURVE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return []
    return content.points if content.run == _run(project) else []


def _run(project: Path) -> str:
    files = paths.MODEL, paths.IMAGES, paths.TEST_LABELS
    return digest(*(file_digest(project / file) for file in files))
