"""The worked examples of Padilla et al., "A Comparative Analysis of Object Detection Metrics
with a Companion Open-Source Toolkit" (2021), and of their earlier Object-Detection-Metrics."""

import json

import numpy as np
import pytest
from defusedxml import ElementTree

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.evaluation.voc import class_curves
from tests.evaluation.scenes import found, objects

INCLUSIVE = np.array([0, 0, 1, 1])  # their VOC figures count the last row and column of a box


def corners(xywh):
    xywh = np.array(xywh, float).reshape(-1, 4)
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def tables(folder):
    """The numbers in each text file, without the class name that starts a row."""
    return {
        path.stem: np.array([row.split()[1:] for row in path.read_text().splitlines()], float)
        for path in sorted(folder.glob("*.txt"))
    }


def both_forms(truth_boxes, detections, iou):
    truth = Split(["cat"], {name: objects(b + INCLUSIVE) for name, b in truth_boxes.items()})
    curve = class_curves(truth, detections, iou)["cat"]
    return curve.area(), curve.eleven_point()


def text_example(truth_folder, detections_folder, iou):
    truth_boxes = {name: corners(rows) for name, rows in tables(truth_folder).items()}
    detections = {
        name: found(corners(rows[:, 1:]) + INCLUSIVE, rows[:, 0])
        for name, rows in tables(detections_folder).items()
    }
    return both_forms(truth_boxes, detections, iou)


@pytest.mark.parametrize(
    ("iou", "expected"),
    [
        # The published 11-point figure, 1/3, loses the term at recall 0.6 to rounding.
        (0.1, (0.3371980676, 1 / 3 + 9 / 23 / 11)),
        (0.3, (0.2456866804, 0.2683982683)),
        (0.5, (0.0222222222, 0.0303030303)),
        (0.75, (0, 0)),
    ],
)
def test_seven_images(real_data, iou, expected):
    folder = real_data("formats/padilla-review/tests/test_case_1")
    assert text_example(folder / "gts", folder / "dets", iou) == pytest.approx(expected, abs=1e-9)


def test_earlier_worked_example(real_data):
    folder = real_data("formats/padilla-metrics")
    figures = text_example(folder / "groundtruths", folder / "detections", 0.3)
    assert figures == pytest.approx((0.2457, 0.2684), abs=5e-5)


@pytest.mark.parametrize(("iou", "expected"), [(0.5, (0.8958, 0.8864)), (0.75, (0.5097, 0.4924))])
def test_twelve_cats(real_data, iou, expected):
    folder = real_data("formats/padilla-review/toyexample")
    truth_boxes = {
        path.stem: np.array(
            [
                [float(box.findtext(edge)) for edge in ("xmin", "ymin", "xmax", "ymax")]
                for box in ElementTree.parse(path).findall("object/bndbox")
            ]
        ).reshape(-1, 4)
        for path in sorted((folder / "gts_vocpascal_format").glob("*.xml"))
    }
    detections = {
        name: found(rows[:, 1:] + INCLUSIVE, rows[:, 0])
        for name, rows in tables(folder / "dets_classname_abs_xyx2y2").items()
        if len(rows)
    }
    assert both_forms(truth_boxes, detections, iou) == pytest.approx(expected, abs=5e-5)


def test_100_coco_images(real_data):
    folder = real_data("formats/padilla-review/tests/test_coco_eval")
    dataset = json.loads((folder / "gts" / "sampled_gts_bbox_area.json").read_bytes())
    results = json.loads((folder / "cocoapi_results.json").read_bytes())
    ids = [category["id"] for category in dataset["categories"]]

    def column(rows, image, key):
        return [row[key] for row in rows if row["image_id"] == image]

    labelled, detections = {}, {}
    for image in sorted(image["id"] for image in dataset["images"]):
        labelled[str(image)] = objects(
            corners(column(dataset["annotations"], image, "bbox")),
            [ids.index(each) for each in column(dataset["annotations"], image, "category_id")],
        )
        detections[str(image)] = found(
            corners(column(results, image, "bbox")),
            column(results, image, "score"),
            column(results, image, "category_id"),
        )
    metrics = evaluate(Split([str(each) for each in ids], labelled), detections)
    assert (metrics["AP"], metrics["AP75"]) == pytest.approx((0.503647, 0.571667), abs=1e-6)
