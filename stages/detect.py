"""Assemble the model file, and detect objects in the test images with it."""

from threadpoolctl import threadpool_limits

from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.deciding import blend, head_classifier
from rcnn.pipeline.detection.model import Description, Model, with_factors
from rcnn.pipeline.detection.rules import BackboneIdentity, max_detections, parse_rules
from rcnn.pipeline.detection.saving import save_detections
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.papers import PaperDetect
from rcnn.pipeline.tables import Table
from rcnn.stages import paths


def run(settings: Settings) -> None:
    options, train = settings.chosen.detect, Split.load(paths.TRAIN_LABELS)
    files = paths.NETWORK, paths.FACTORS, paths.SVMS, paths.REGRESSORS
    network, factors, svms, regressors = (unpack(file.read_bytes()) for file in files)
    arrays = with_factors(network, factors)
    if not isinstance(options, PaperDetect):
        arrays["classifier"] = blend(svms["weights"], head_classifier(network), options.head_share)
    elif options.classifier == "svm":
        arrays["classifier"] = blend(svms["weights"])
    if not isinstance(options, PaperDetect) or options.regressor == "ridge":
        arrays["regressors"] = regressors["weights"]
    description = Description(
        method=settings.method,
        classes=train.classes,
        backbone=BackboneIdentity.model_validate_json(paths.BACKBONE.read_bytes()),
        proposals=settings.chosen.proposals.model_copy(update={"file": None}),
        regions=parse_rules(paths.REGION_RULES.read_bytes()),
        own_offsets=not isinstance(options, PaperDetect) or options.regressor == "network",
        nms_iou=options.nms_iou,
        min_score=options.min_score,
        max_detections=max_detections(options, train),
    )
    model = Model(description, arrays)
    model.save(paths.MODEL)

    decide, features = model.decider(), Table(paths.TEST_FEATURES)
    test = [record for record in load_records(paths.IMAGES) if record.name not in train.objects]
    with threadpool_limits(1):
        found = (decide(features[record.sha256], record.width, record.height) for record in test)
        save_detections(paths.DETECTIONS, [record.name for record in test], found, train.classes)
