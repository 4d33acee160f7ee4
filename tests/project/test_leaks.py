import numpy as np
from PIL import Image, ImageOps

from benchmarks.running import outputs
from rcnn.pipeline.boxes import pairwise_iou, scale
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.tables import Table
from rcnn.stages import paths
from tests.project.projects import cold_outputs, edit_label, image_file, names_in, split_list


def test_no_test_image_or_label_affects_the_model(project, tmp_path):
    before, (first, second, third, _) = outputs(project), names_in(project, "test")
    edit_label(project, first, "name", lambda _: "a class of the test alone")
    edit_label(project, second, "xmax", lambda x: int(x) - 3)
    ImageOps.invert(Image.open(image_file(project, third))).save(image_file(project, third))
    split_list(project, "test").write_text("\n".join([first, second, third]))
    after = cold_outputs(project, tmp_path / "other")
    assert after[paths.MODEL.as_posix()] == before[paths.MODEL.as_posix()]
    assert after[paths.METRICS.as_posix()] != before[paths.METRICS.as_posix()]


def test_labelled_boxes_are_regions_of_training_images_only(trained):
    project = trained[0]
    records = {record.name: record for record in load_records(project / paths.IMAGES)}

    def overlaps(labels, features):
        table, best = Table(project / features), []
        for name, objects in Split.load(project / labels).objects.items():
            record = records[name]
            regions = scale(table[record.sha256]["regions"], record.width, record.height)
            best += pairwise_iou(objects.boxes[~objects.difficult], regions).max(axis=1).tolist()
        return np.array(best)

    assert overlaps(paths.TRAIN_LABELS, paths.TRAIN_FEATURES).min() > 0.9999
    assert overlaps(paths.TEST_LABELS, paths.TEST_FEATURES).max() < 0.999
