"""Fit a linear SVM per class, mining hard negatives from all training images."""

from rcnn.pipeline.arrays import pack
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.problems import some
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.rules import PaperRules, parse_rules
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.tables import Table
from rcnn.stages import paths
from rcnn.stages.resuming import learning_shelf


def run(settings: Settings) -> None:
    rules = parse_rules(paths.REGION_RULES.read_bytes())
    if isinstance(rules, PaperRules) and rules.features.layer == "none":
        write_bytes(paths.SVMS, pack({}))
        return
    from rcnn.pipeline.learning.svm import train_svms

    options, train = settings.chosen.svm, Split.load(paths.TRAIN_LABELS)
    shelf = learning_shelf(settings.store, "svm", run, options.model_dump())
    weights, unsettled = train_svms(
        examples(load_records(paths.IMAGES), train),
        Table(paths.TRAIN_FEATURES, regions="regions", vectors="vectors"),
        len(train.classes),
        options,
        Checkpoint(shelf),
    )
    if unsettled and options.max_passes > 1:
        names = some(train.classes[label] for label in unsettled)
        print(f"Hard negatives remain for {names}; raise svm.cache_size or svm.max_passes.")
    write_bytes(paths.SVMS, pack({"weights": weights}))
    shelf.clear()
