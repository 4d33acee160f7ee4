"""Where the two stages that learn from the training features keep their checkpoints."""

from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.stages import paths


def learning_shelf(store: str, kind: str, learn: object, options: dict[str, object]) -> Shelf:
    inputs = [paths.IMAGES, paths.TRAIN_LABELS, paths.TRAIN_FEATURES, paths.REGION_RULES]
    recipe = options, list(map(file_digest, inputs))
    return Shelf(store_folder(store), kind, [learn], ["scikit-learn"], recipe)
