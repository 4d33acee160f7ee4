"""Score the test images' detections, plot the curves, draw some images, and write the report."""

from concurrent.futures import Future
from functools import partial
from itertools import chain
from pathlib import Path

from PIL import Image
from threadpoolctl import threadpool_limits

from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.boxes import scale
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.data.records import ImageRecord, load_records, open_record
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.saving import load_detections
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.drawing import contact_sheet, draw_boxes
from rcnn.pipeline.evaluation.evidence import evidence
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.evaluation.operating import operating_points
from rcnn.pipeline.evaluation.plots import write_plots
from rcnn.pipeline.evaluation.suspects import Review, review_labels
from rcnn.pipeline.files import replacing, write_json, write_text
from rcnn.pipeline.forks import forks_are_allowed, workers_for
from rcnn.pipeline.parallel import core_count
from rcnn.pipeline.report.findings import Findings
from rcnn.pipeline.report.page import render
from rcnn.pipeline.report.spreadsheet import suspects_csv
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.tables import Table
from rcnn.stages import paths
from rcnn.stages.curve_file import load_curve

IMAGES_DRAWN = 12
DRAWN_SIDE = 1500

Records = dict[str, ImageRecord]  # by name


def run(settings: Settings) -> None:
    records = {record.name: record for record in load_records(paths.IMAGES)}
    train, model = Split.load(paths.TRAIN_LABELS), Model.load(paths.MODEL)
    review = partial(_review, records, train, model)
    with workers_for(review, min(2, core_count()), forks_are_allowed()) as submit:
        _evaluate(settings, records, train, model, submit())  # another core reviews meanwhile


def _evaluate(
    settings: Settings, by_name: Records, train: Split, model: Model, review: Future[Review]
) -> None:
    truth, features = Split.load(paths.TEST_LABELS), Table(paths.TEST_FEATURES)
    data = Path(settings.data.path)
    records = [record for record in by_name.values() if record.name in truth.objects]
    detections = load_detections(paths.DETECTIONS, truth.classes)
    regions = {
        record.name: scale(features.column("regions", record.sha256), record.width, record.height)
        for record in records
    }
    thresholds = model.description.calibration.thresholds
    metrics = {"method": settings.method, **evaluate(truth, detections, regions)}
    metrics["thresholds"] = operating_points(truth, detections, thresholds)
    write_json(paths.METRICS, metrics, 2)
    write_plots(paths.RESULTS, truth, detections, regions)

    shown = sorted(records, key=lambda record: record.sha256)[:IMAGES_DRAWN]  # a fair draw
    pictures = [
        _draw(open_record(data, r), detections[r.name].above(thresholds), len(shown)) for r in shown
    ]
    with replacing(paths.PICTURE) as temporary:
        contact_sheet(pictures).save(temporary, quality=88)

    findings = Findings(
        metrics=metrics,
        quality=settings.quality if settings.method == "frugal_rcnn" else None,
        records=by_name,
        train=train,
        truth=truth,
        detections=detections,
        proposals=regions,
        calibration_images=model.description.calibration.images,
        losses=unpack(paths.LOSSES.read_bytes()),
        review=review.result(),
        learning_curve=load_curve(Path()),
    )
    write_text(paths.SUSPECTS, suspects_csv(findings.review.suspects))
    write_text(paths.REPORT, render(findings, lambda name: open_record(data, by_name[name])))


def _review(records: Records, train: Split, model: Model) -> Review:
    aside = Split.load(paths.CALIBRATION_LABELS)
    sources = (train, paths.TRAIN_FEATURES), (aside, paths.TEST_FEATURES)
    images = (evidence(split, Table(file), records, model) for split, file in sources)
    with threadpool_limits(1):  # so that the result does not depend on the number of cores
        return review_labels(chain.from_iterable(images), train.classes)


def _draw(photo: Photo, found: Detections, among: int) -> Image.Image:
    reduced = photo.reduced(DRAWN_SIDE**2 / among)
    boxes = reduced.from_image(found.boxes)
    picture = draw_boxes(reduced.pixels, boxes, list(found.labels), found.scores)
    picture.thumbnail((DRAWN_SIDE, DRAWN_SIDE))
    return picture
