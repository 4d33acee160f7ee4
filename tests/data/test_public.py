"""Public data sets and tools' exports read with their known counts."""

from pathlib import Path

import numpy as np
import pytest

from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.images import read_image
from tests.data.writers import contents, read

FIVE = "formats/padilla-review/data/database/gts/"
TOY = "formats/padilla-review/toyexample/"
YOLO = "formats/datumaro/yolo_dataset/"
VARIANTS = ["", "_with_list_of_imgs", "_with_list_of_names", "_with_subset_txt"]


@pytest.mark.parametrize(
    ("name", "images", "boxes", "classes", "splits"),
    [
        ("bccd", 364, 4886, 3, {"train": 205, "val": 87, "trainval": 292, "test": 72}),
        ("raccoon", 200, 217, 1, {"train": 160, "test": 40}),
        (FIVE + "labelme_format", 10, 21, 6, None),
        (TOY + "gts_vocpascal_format", 10, 12, 1, None),
        (TOY + "gts_coco_format", 10, 12, 1, None),
        ("formats/roboflow-yolo-cones", 40, 85, 2, {"train": 24, "val": 8, "test": 8}),
        ("formats/roboflow-coco-chess", 15, 165, 12, {"train": 8, "valid": 3, "test": 4}),
        ("formats/datumaro/voc_dataset/voc_dataset1", 2, 2, 2, {"train": 1, "test": 1}),
        ("formats/datumaro/voc_dataset/voc_dataset3", 1, 1, 1, None),
        ("formats/datumaro/coco_dataset/coco_instances", 2, 3, 2, {"train": 1, "val": 1}),
        ("formats/datumaro/vott_csv_dataset/dataset", 4, 1, 1, {"train": 2, "test": 2}),
        *[(f"{YOLO}yolov8_detection{variant}", 1, 2, 2, None) for variant in VARIANTS],
        (YOLO + "yolo", 1, 2, 2, None),
        (YOLO + "yolov8_segmentation", 1, 2, 2, None),
        (YOLO + "yolov8_oriented_boxes", 1, 2, 2, None),
        (YOLO + "yolov8_pose", 1, 1, 1, None),
    ],
)
def test_counts(real_data, name, images, boxes, classes, splits):
    facts = read(real_data(name)).as_json()
    assert (facts["images"], facts["boxes"], len(facts["classes"])) == (images, boxes, classes)
    assert splits in (None, facts["splits"])
    assert not [problem for problem in facts["problems"] if problem["level"] == "error"]


def test_one_data_set_in_five_formats(real_data):
    def boxes(name):
        labels = contents(read(real_data(FIVE + name)).labels)
        return {Path(image).stem: found for image, found in labels.items()}

    facts = read(real_data(FIVE + "pascalvoc_format")).as_json()
    assert (facts["images"], facts["boxes"], facts["difficult"]) == (100, 273, 38)
    voc = boxes("pascalvoc_format")
    for name in (
        "coco_format_v1",
        "coco_format_v2",
        "yolo_format",
        "openimages_format",
        "labelme_format",
    ):
        other = boxes(name)
        assert len(other) == (10 if name == "labelme_format" else 100)
        for image, found in other.items():
            rounded = sorted((label, *np.rint(box)) for label, *box in found)
            assert rounded == sorted((n, x + 1, y + 1, u, v) for n, x, y, u, v in voc[image])


def test_voc_subsets(real_data):
    dataset = load_dataset(real_data("voc07"), train="mini_train", test="mini_val")
    for split, counts in (dataset.train, (1000, 3202, 650)), (dataset.test, (500, 1484, 280)):
        difficult = np.concatenate([objects.difficult for objects in split.objects.values()])
        assert (len(split.objects), len(difficult), difficult.sum()) == counts


def test_all_orientations_give_one_picture(real_data):
    files = sorted(real_data("formats/exif-orientation").glob("*.jpg"))
    images = np.array([read_image(file)[::20, ::20] for file in files], int)
    assert images.shape == (9, 90, 60, 3)
    assert np.abs(images - images[1]).mean(axis=(1, 2, 3)).max() < 5
