import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rcnn.pipeline.data.coco_export import to_coco
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.coco import coco_ap
from tests.evaluation.scenes import cats, found, objects, perfect, random_scene, square


def pycocotools_ap(truth, detections):
    labelled = COCO()
    labelled.dataset = to_coco(truth)
    labelled.createIndex()
    for annotation in labelled.dataset["annotations"]:
        if annotation["attributes"]["difficult"] and not annotation["iscrowd"]:
            annotation["area"] = -1  # out of every range, so ignored
    results = [
        {
            "image_id": image_id,
            "category_id": truth.classes.index(row["label"]) + 1,
            "bbox": [*row["box"][:2], *np.subtract(row["box"][2:], row["box"][:2])],
            "score": row["score"],
        }
        for image_id, name in enumerate(truth.objects, start=1)
        for row in detections[name].records(name)
    ]
    evaluation = COCOeval(labelled, labelled.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return {"AP": evaluation.stats[0], "AP75": evaluation.stats[2]}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("flags", [{}, {"crowd": 0.2}, {"crowd": 0.1, "difficult": 0.2}], ids=str)
def test_equals_pycocotools(seed, flags):
    scene = random_scene(seed, **flags)
    assert coco_ap(*scene) == pytest.approx(pycocotools_ap(*scene), abs=1e-9)


def test_an_iou_of_0_72_passes_five_thresholds_of_ten():
    assert coco_ap(cats([square(0)]), {"a": found([[0, 0, 7.2, 10]])}) == {"AP": 0.5, "AP75": 0}


@pytest.mark.parametrize(("flag", "expected"), [("crowd", 1), ("difficult", 0.5)])
def test_only_a_crowd_excuses_the_boxes_inside_it(flag, expected):
    truth = cats([[0, 0, 100, 100], square(9)], **{flag: [True, False]})
    assert coco_ap(truth, {"a": found([square(0), square(9)])})["AP"] == expected


@pytest.mark.parametrize(("misses", "expected"), [(99, 0.01), (100, 0)])
def test_only_the_best_100_detections_count(misses, expected):
    detections = {"a": found([square(1)] * misses + [square(0)])}
    assert coco_ap(cats([square(0)]), detections)["AP"] == expected


@pytest.mark.parametrize("count", [100, 101, 250])
def test_dense_images_can_score_1(count):
    truth = cats([square(i) for i in range(count)])
    assert coco_ap(truth, perfect(truth)) == {"AP": 1, "AP75": 1}


def test_export_numbers_from_1_and_has_every_field():
    labelled = objects([[0, 0, 1, 1], [2, 3, 7, 5]], labels=[1, 0], crowd=[False, True])
    split = Split(["cat", "dog"], {"empty.jpg": objects([]), "a.jpg": labelled})
    dataset = json.loads(json.dumps(to_coco(split, {"empty.jpg": (4, 3), "a.jpg": (8, 6)})))
    assert dataset["info"] == {}
    assert dataset["categories"] == [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    assert dataset["images"] == [
        {"id": 1, "file_name": "empty.jpg", "width": 4, "height": 3},
        {"id": 2, "file_name": "a.jpg", "width": 8, "height": 6},
    ]
    fields = ["id", "image_id", "category_id", "bbox", "area", "iscrowd", "attributes"]
    assert [[annotation[field] for field in fields] for annotation in dataset["annotations"]] == [
        [1, 2, 2, [0, 0, 1, 1], 1, 0, {"difficult": False}],
        [2, 2, 1, [2, 3, 5, 2], 10, 1, {"difficult": True}],
    ]


def test_export_keeps_the_decimals_of_the_source():
    (annotation,) = to_coco(cats([[13.2, 381.39, 49.2, 474.37]]))["annotations"]
    assert annotation["bbox"] == [13.2, 381.39, 36, 92.98]


def test_an_image_name_need_not_be_utf_8():
    truth = random_scene(0)[0]
    truth = Split(truth.classes, {f"\udce9{name}": found for name, found in truth.objects.items()})
    assert coco_ap(truth, perfect(truth))["AP"] == 1
