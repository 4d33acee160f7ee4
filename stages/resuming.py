"""What decides whether a stage can go on from its checkpoint."""

from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.stages import paths

NETWORK_LIBRARIES = [
    "torch",
    "torchvision",
    "timm",
    "numba",
    "Pillow",
    "opencv-contrib-python-headless",
]


def learning_shelf(store: str, kind: str, learn: object, options: dict[str, object]) -> Shelf:
    """The shelf of a stage that learns from the training features."""
    inputs = [paths.IMAGES, paths.TRAIN_LABELS, paths.TRAIN_FEATURES, paths.REGION_RULES]
    recipe = options, list(map(file_digest, inputs))
    return Shelf(store_folder(store), kind, [learn], ["scikit-learn"], recipe)
