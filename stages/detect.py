"""Assemble and calibrate the model, and detect objects in the images that it has not seen."""

from dataclasses import replace
from itertools import compress

from threadpoolctl import threadpool_limits

from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.calibration import Calibration
from rcnn.pipeline.detection.deciding import blend, head_classifier
from rcnn.pipeline.detection.model import Description, Model, with_factors
from rcnn.pipeline.detection.rescoring import Rescoring
from rcnn.pipeline.detection.rules import BackboneIdentity, parse_rules
from rcnn.pipeline.detection.saving import save_detections
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.learning.calibrating import fit_calibration
from rcnn.pipeline.learning.fitting import choose, fit_max_detections
from rcnn.pipeline.learning.warming import has_seen
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.frugal import FrugalDetect
from rcnn.pipeline.tables import Table
from rcnn.stages import paths


def run(settings: Settings) -> None:
    options, train = settings.chosen.detect, Split.load(paths.TRAIN_LABELS)
    files = paths.NETWORK, paths.FACTORS, paths.SVMS, paths.REGRESSORS
    network, factors, svms, regressors = (unpack(file.read_bytes()) for file in files)
    arrays = with_factors(network, factors) | unpack(paths.TAUGHT.read_bytes())
    rescoring = None
    if isinstance(options, FrugalDetect):
        arrays["classifier"] = blend(svms["weights"], head_classifier(network), options.head_share)
        with_ridge = own_offsets = True
        rescoring = Rescoring(agreement=options.agreement, rivalry=options.rivalry)
    else:
        if options.classifier == "svm":
            arrays["classifier"] = blend(svms["weights"])
        with_ridge, own_offsets = options.regressor == "ridge", options.regressor == "network"
    if with_ridge:
        arrays["regressors"] = regressors["weights"]
    description = Description(
        method=settings.method,
        classes=train.classes,
        examples=train.image_counts(),
        backbone=BackboneIdentity.model_validate_json(paths.BACKBONE.read_bytes()),
        proposals=settings.proposals.model_copy(update={"file": None}),
        regions=parse_rules(paths.REGION_RULES.read_bytes()),
        own_offsets=own_offsets,
        overlaps=options.overlaps,
        min_score=options.min_score,
        max_detections=choose(
            "detect.max_detections", options.max_detections, fit_max_detections(train)
        ),
        calibration=Calibration(images=0, slope=1, shifts={}, thresholds={}),  # fitted below
        rescoring=rescoring,
    )
    decide = replace(Model(description, arrays).decider(), calibration=None)

    features, aside = Table(paths.TEST_FEATURES), Split.load(paths.CALIBRATION_LABELS)
    unseen = {r.name: r for r in load_records(paths.IMAGES) if r.name not in train.objects}

    def detect(name: str) -> Detections:
        record = unseen[name]
        return decide(features[record.sha256], record.width, record.height)

    with threadpool_limits(1):
        # By content, so that renaming the images changes nothing.
        names = sorted(aside.objects, key=lambda name: unseen[name].sha256)
        # The model that a warm run goes on from may have been trained on some.
        is_new = ~has_seen(arrays, (unseen[name].sha256 for name in names))
        aside = aside.part(compress(names, is_new))
        raw = {name: detect(name) for name in aside.objects}
        description.calibration = calibration = fit_calibration(aside, raw)
        found = (calibration(raw[name] if name in raw else detect(name)) for name in unseen)
        save_detections(paths.DETECTIONS, list(unseen), found, train.classes)
    Model(description, arrays).save(paths.MODEL)
