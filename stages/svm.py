"""Fit a linear SVM per class, mining hard negatives from all training images."""

from rcnn.pipeline.arrays import pack
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.problems import some
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.rules import PaperRules, parse_rules
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import Table
from rcnn.stages import paths


def run(settings: Settings) -> None:
    rules = parse_rules(paths.REGION_RULES.read_bytes())
    if isinstance(rules, PaperRules) and rules.features.layer == "none":
        write_bytes(paths.SVMS, pack({}))
        return
    from rcnn.pipeline.learning.svm import train_svms

    options, train = settings.chosen.svm, Split.load(paths.TRAIN_LABELS)
    inputs = [paths.IMAGES, paths.TRAIN_LABELS, paths.TRAIN_FEATURES]
    recipe = options.model_dump(), list(map(file_digest, inputs))
    shelf = Shelf(store_folder(settings.store), "svm", [run], ["scikit-learn"], recipe)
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
