"""Fit a ridge regressor of boxes per class."""

from rcnn.pipeline.arrays import pack
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.rules import PaperRules, parse_rules
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.learning.ridge import train_regressors
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.tables import Table
from rcnn.stages import paths
from rcnn.stages.resuming import learning_shelf


def run(settings: Settings) -> None:
    rules, train = parse_rules(paths.REGION_RULES.read_bytes()), Split.load(paths.TRAIN_LABELS)
    if not isinstance(rules, PaperRules):
        features = Table(paths.TRAIN_FEATURES)
    elif rules.features.box_layer == "none":
        write_bytes(paths.REGRESSORS, pack({}))
        return
    else:
        column = "box_vectors" if "box_vectors" in rules.features.columns() else "vectors"
        features = Table(paths.TRAIN_FEATURES, regions="regions", vectors=column)
    options, taught = settings.chosen.bbox, examples(load_records(paths.IMAGES), train)
    shelf = learning_shelf(settings.store, "bbox", run, options.model_dump())
    weights = train_regressors(taught, features, len(train.classes), options, Checkpoint(shelf))
    write_bytes(paths.REGRESSORS, pack({"weights": weights}))
    shelf.clear()
