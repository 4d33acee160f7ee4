"""Assemble the model file, and detect objects in the test images with it."""

from threadpoolctl import threadpool_limits

from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.deciding import blend, head_classifier
from rcnn.pipeline.detection.model import Description, Model
from rcnn.pipeline.detection.rules import BackboneIdentity, RegionRules, max_detections
from rcnn.pipeline.detection.saving import save_detections
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.tables import Table
from rcnn.stages import paths


def run(settings: Settings) -> None:
    options, train = settings.frugal_rcnn.detect, Split.load(paths.TRAIN_LABELS)
    network = unpack(paths.NETWORK.read_bytes())
    svms = unpack(paths.SVMS.read_bytes())["weights"]
    description = Description(
        method=settings.method,
        classes=train.classes,
        backbone=BackboneIdentity.model_validate_json(paths.BACKBONE.read_bytes()),
        proposals=settings.frugal_rcnn.proposals,
        regions=RegionRules.model_validate_json(paths.REGION_RULES.read_bytes()),
        nms_iou=options.nms_iou,
        min_score=options.min_score,
        max_detections=max_detections(options, train),
    )
    arrays = {
        "classifier": blend(svms, head_classifier(network), options.head_share),
        "regressors": unpack(paths.REGRESSORS.read_bytes())["weights"],
    }
    model = Model(description, network | arrays)
    model.save(paths.MODEL)

    decide, features = model.decider(), Table(paths.TEST_FEATURES)
    test = [record for record in load_records(paths.IMAGES) if record.name not in train.objects]
    with threadpool_limits(1):
        found = (decide(features[record.sha256], record.width, record.height) for record in test)
        save_detections(paths.DETECTIONS, [record.name for record in test], found, train.classes)
