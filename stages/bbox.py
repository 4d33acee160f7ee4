"""Fit a ridge regressor of boxes per class."""

from rcnn.pipeline.arrays import pack
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.learning.ridge import train_regressors
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.tables import Table
from rcnn.stages import paths


def run(settings: Settings) -> None:
    train = Split.load(paths.TRAIN_LABELS)
    weights = train_regressors(
        examples(load_records(paths.IMAGES), train),
        Table(paths.TRAIN_FEATURES),
        len(train.classes),
        settings.frugal_rcnn.bbox,
    )
    write_bytes(paths.REGRESSORS, pack({"weights": weights}))
