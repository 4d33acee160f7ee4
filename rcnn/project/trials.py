"""Training on some of a project's images, from its cache, and leaving the project as it is."""

import io
import shutil
from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records, save_records
from rcnn.pipeline.detection.saving import load_detections
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.settings.frugal import FrugalRcnn
from rcnn.project.params import project_store, read_settings
from rcnn.stages import bbox, detect, features, finetune, paths, svm

FOLDER = Path("cache/trial")


@contextmanager
def trial(
    project: Path, train: Split, aside: Split | None = None, unlabelled: Collection[str] = ()
) -> Iterator[Path]:
    """A passing folder with the outputs of the stages from `finetune` to `detect`.

    Args:
        train, aside: parts of the project's images, to train and to calibrate on.
        unlabelled: more of its images to detect objects in, besides the test split.
    """
    project, aside = project.resolve(), aside or Split(train.classes, {})
    folder, settings = project / FOLDER, read_settings(project)
    data = settings.data.model_copy(update={"path": str(project / settings.data.path)})
    method = settings.chosen
    if weights := method.maps.weights:
        maps = method.maps.model_copy(update={"weights": str(project / Path(weights).expanduser())})
        method = method.model_copy(update={"maps": maps})
    if isinstance(method, FrugalRcnn):  # an earlier model has seen the images left out
        anew = method.finetune.model_copy(update={"start": None})
        method = method.model_copy(update={"finetune": anew})
    moved = {"data": data, "store": str(project_store(project)), settings.method: method}

    shutil.rmtree(folder, ignore_errors=True)  # a killed trial's
    test = Split.load(project / paths.TEST_LABELS)
    used = {*train.objects, *aside.objects, *test.objects, *unlabelled}
    try:
        save_records(
            folder / paths.IMAGES,
            (r for r in load_records(project / paths.IMAGES) if r.name in used),
        )
        train.save(folder / paths.TRAIN_LABELS)
        aside.save(folder / paths.CALIBRATION_LABELS)
        for shared in paths.MAPS, paths.PROPOSALS.parent, paths.TEST_LABELS:
            (folder / shared).symlink_to(project / shared)
        with chdir(folder), redirect_stdout(io.StringIO()):
            for stage in finetune, features, svm, bbox, detect:
                stage.run(settings.model_copy(update=moved))
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def scores(folder: Path) -> dict[str, Any]:
    """The test metrics of a trial or a project."""
    truth = Split.load(folder / paths.TEST_LABELS)
    return evaluate(truth, load_detections(folder / paths.DETECTIONS, truth.classes))
