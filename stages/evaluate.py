"""Score the test images' detections, plot the curves, and draw some of the images."""

from pathlib import Path

from PIL import Image

from rcnn.pipeline.boxes import scale
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord, load_records, read_record
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.saving import load_detections
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.drawing import contact_sheet, draw_boxes
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.evaluation.operating import operating_points
from rcnn.pipeline.evaluation.plots import write_plots
from rcnn.pipeline.files import replacing, write_json
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.tables import Table
from rcnn.stages import paths

IMAGES_DRAWN = 12
DRAWN_SIDE = 1500


def run(settings: Settings) -> None:
    truth, features = Split.load(paths.TEST_LABELS), Table(paths.TEST_FEATURES)
    records = [record for record in load_records(paths.IMAGES) if record.name in truth.objects]
    detections = load_detections(paths.DETECTIONS, truth.classes)
    regions = {
        record.name: scale(features.column("regions", record.sha256), record.width, record.height)
        for record in records
    }
    thresholds = Model.load(paths.MODEL).description.calibration.thresholds
    metrics = {"method": settings.method, **evaluate(truth, detections, regions)}
    metrics["thresholds"] = operating_points(truth, detections, thresholds)
    write_json(paths.METRICS, metrics, 2)
    write_plots(paths.RESULTS, truth, detections, regions)

    shown = sorted(records, key=lambda record: record.sha256)[:IMAGES_DRAWN]  # a fair draw
    pictures = [
        _draw(Path(settings.data.path), r, detections[r.name].above(thresholds)) for r in shown
    ]
    with replacing(paths.PICTURE) as temporary:
        contact_sheet(pictures).save(temporary, quality=88)


def _draw(data: Path, record: ImageRecord, found: Detections) -> Image.Image:
    picture = draw_boxes(read_record(data, record), found.boxes, list(found.labels), found.scores)
    picture.thumbnail((DRAWN_SIDE, DRAWN_SIDE))
    return picture
