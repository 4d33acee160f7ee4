"""Check the data, and write the images' records and each split's labels.

They are three files so that a label fix leaves the images' stages alone, and so that no stage
before `evaluate` can read a test label.
"""

from pathlib import Path

from rcnn.pipeline.data.dataset import Dataset, load_dataset
from rcnn.pipeline.data.records import save_records
from rcnn.pipeline.settings import Settings
from rcnn.stages import paths


def load(path: Path, settings: Settings) -> Dataset:
    choices = settings.data.model_dump(exclude={"path"}) | settings.dataset.model_dump()
    return load_dataset(path, **choices)


def run(settings: Settings) -> list[Path]:
    dataset = load(Path(settings.data.path), settings)
    print(dataset.summary())
    save_records(paths.IMAGES, dataset.images)
    dataset.train.save(paths.TRAIN_LABELS)
    dataset.test.save(paths.TEST_LABELS)
    return dataset.sources
