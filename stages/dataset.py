"""Check the data, and write the images' records and each split's labels.

They are separate files so that a label fix leaves the images' stages alone, and so that no stage
before `evaluate` can read a test label.
"""

import json
from pathlib import Path

from rcnn.pipeline.data.dataset import Dataset, load_dataset
from rcnn.pipeline.data.images import Header, measure
from rcnn.pipeline.data.problems import plural
from rcnn.pipeline.data.records import save_records
from rcnn.pipeline.data.setting_aside import set_aside
from rcnn.pipeline.files import write_json, write_text
from rcnn.pipeline.fingerprint import digest
from rcnn.pipeline.learning.fitting import needed_resolution
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.stages import paths


def load(path: Path, settings: Settings, sound: dict[str, Header] | None = None) -> Dataset:
    choices = settings.data.model_dump(exclude={"path"})
    choices |= settings.dataset.model_dump(exclude={"calibration_share"})
    return load_dataset(path, **choices, sound=sound)


def recall(project: Path, settings: Settings) -> dict[str, Header]:
    """The images that decoded when the project's data was last read, and need not again."""
    shelf, name = _entry(project, settings)
    return json.loads(shelf.get(name) or "{}")


def remember(project: Path, settings: Settings, dataset: Dataset) -> None:
    shelf, name = _entry(project, settings)
    shelf.put(name, json.dumps(dataset.headers).encode())


def _entry(project: Path, settings: Settings) -> tuple[Shelf, str]:
    shelf = Shelf(project / store_folder(settings.store), "sizes", [measure], ["Pillow"], None)
    return shelf, digest(settings.data.path)


def run(settings: Settings) -> list[Path]:
    dataset = load(Path(settings.data.path), settings, recall(Path(), settings))
    remember(Path(), settings, dataset)
    print(dataset.summary())
    save_records(paths.IMAGES, dataset.images)
    options = settings.dataset
    train, aside = set_aside(dataset.train, dataset.images, options.calibration_share, options.seed)
    if aside.objects:
        print(f"Set aside to calibrate the scores: {plural(len(aside.objects), 'training image')}")
    else:
        print("No training image is set aside to calibrate the scores, so they stay raw.")
    train.save(paths.TRAIN_LABELS)
    aside.save(paths.CALIBRATION_LABELS)
    write_text(paths.RESOLUTION, needed_resolution(train, dataset.images).model_dump_json())
    dataset.test.save(paths.TEST_LABELS)
    tested = {record.sha256 for record in dataset.images if record.name in dataset.test.objects}
    write_json(paths.TESTED, sorted(tested))
    return dataset.sources
