"""Fit a linear SVM per class, mining hard negatives from all training images."""

from rcnn.pipeline.arrays import pack
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.problems import some
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.learning.svm import train_svms
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import Table
from rcnn.stages import paths


def run(settings: Settings) -> None:
    options, train = settings.frugal_rcnn.svm, Split.load(paths.TRAIN_LABELS)
    inputs = [paths.IMAGES, paths.TRAIN_LABELS, paths.TRAIN_FEATURES]
    recipe = options.model_dump(), list(map(file_digest, inputs))
    shelf = Shelf(store_folder(settings.store), "svm", [run], ["scikit-learn"], recipe)
    weights, unsettled = train_svms(
        examples(load_records(paths.IMAGES), train),
        Table(paths.TRAIN_FEATURES),
        len(train.classes),
        options,
        Checkpoint(shelf),
    )
    if unsettled:
        names = some(train.classes[label] for label in unsettled)
        print(
            f"Hard negatives remain for {names}; a higher cache_size or max_passes takes them in."
        )
    write_bytes(paths.SVMS, pack({"weights": weights}))
    shelf.clear()
