import json
import shutil

import pytest
from click.testing import CliRunner

from rcnn.cli import main
from rcnn.pipeline.data.dataset import load_dataset
from tests.data.writers import FORMATS, PETS, put, write


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def score(truth, detections, *options):
    result = run("score", truth, detections, "--json", *options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def perfect(prefix="", labels=PETS):
    return [
        {"image": prefix + name, "label": label, "score": 0.9, "box": box}
        for name, boxes in labels.items()
        for label, *box in boxes
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_the_truth_scores_1_in_every_form(tmp_path, format):
    data, file = tmp_path / "data", tmp_path / "found.json"
    write(format, data)
    run("check", data, "--coco", file)
    full = json.loads(file.read_text())
    full["annotations"] = [row | {"score": 1} for row in full["annotations"]]
    for detections in perfect(), perfect("C:\\elsewhere\\"), full, full["annotations"]:
        metrics = score(data, put(file, detections))
        assert (metrics["mAP50"], metrics["AP"], metrics["classes"]["cat"]["AP50"]) == (1, 1, 1)
    assert "mAP50" in run("score", data, file).stdout
    assert score(data, put(file, []))["mAP50"] == 0


@pytest.mark.parametrize("format", ["voc", "coco", "labelme", "csv"])
def test_labels_in_pixels_need_no_images(tmp_path, format):
    write(format, tmp_path / "a" / "b", images=False)
    assert score(tmp_path / "a" / "b", put(tmp_path / "x.json", perfect()))["AP"] == 1


def test_detections_count_on_their_own_split_only(tmp_path):
    data = tmp_path / "data"
    write("voc", data / "train", {"a.jpg": PETS["b.jpg"], "b.jpg": PETS["c.jpg"]})
    write("voc", data / "test")
    wrong = [row | {"score": 1} for row in perfect(f"{data}/train/", {"a.jpg": PETS["c.jpg"]})]
    file = put(tmp_path / "x.json", wrong + perfect("data/test/"))
    assert score(data, file)["mAP50"] == 1
    assert score(data, file, "--split", "train")["mAP50"] == 0
    assert 0 < score(data, file, "--split", "all")["mAP50"] < 1


def test_background_counts_and_copies_of_training_images_do_not(tmp_path):
    data = tmp_path / "data"
    write("csv", data / "train")
    write("csv", data / "test", PETS | {"d.jpg": []})
    false = perfect("test/", {"d.jpg": PETS["c.jpg"]})[0] | {"score": 1, "label": "CAT"}
    file = put(tmp_path / "x.json", [*perfect("test/"), false])
    assert score(data, file)["classes"]["cat"]["AP50"] == pytest.approx(2 / 3)
    shutil.copy(data / "train" / "a.jpg", data / "test" / "d.jpg")
    assert score(data, file)["mAP50"] == score(data, file, "--split", "test")["mAP50"] == 1


@pytest.mark.parametrize("folder", ["", "train"])
def test_the_held_out_share_is_the_one_that_training_uses(tmp_path, folder):
    labels = {f"{n}.png": PETS["a.jpg"] for n in range(12)}
    write("voc", tmp_path / "data" / folder, labels)
    held = dict.fromkeys(load_dataset(tmp_path / "data").test.objects, PETS["a.jpg"])
    file = put(tmp_path / "x.json", perfect(labels=held))
    assert score(tmp_path / "data", file, "--split", "test")["mAP50"] == 1
    assert score(tmp_path / "data", file)["mAP50"] == pytest.approx(len(held) / 12)


def test_a_name_that_fits_two_images_is_refused(tmp_path):
    for clip in "clip1", "clip2":
        write("voc", tmp_path / "data" / clip)
    result = run("score", tmp_path / "data", put(tmp_path / "x.json", perfect()))
    assert "'a.jpg' fits several files" in result.stderr


@pytest.mark.parametrize(
    ("detections", "message"),
    [
        ("[{", "not valid JSON"),
        ({"a.jpg": []}, "expected a list of detections"),
        ([{"image": "a.jpg"}], 'detection 1: expected "image", "label"'),
        ([perfect()[0] | {"score": "high"}], '"score": expected a finite number'),
        ([perfect()[0] | {"box": [30, 20, 10, 10]}], "ends before it starts"),
        (perfect("other_"), "no detection is on an image"),
        ([perfect()[0] | {"label": 0}], "its classes (0) are not those of the labels (cat, dog)"),
        ([{"image_id": 9, "category_id": 1, "bbox": [1, 1, 1, 1], "score": 1}], "image_id 9"),
        ([{"image_id": "a", "category_id": 1, "bbox": [1, 1, 1, 1], "score": 1}], "file names"),
    ],
)
def test_bad_detections(tmp_path, detections, message):
    write("voc", tmp_path / "data")
    result = run("score", tmp_path / "data", put(tmp_path / "x.json", detections))
    assert result.exit_code == 1
    assert "x.json" in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize("name", ["cocoapi_results.json", "dets/sampled_bbox_results.json"])
def test_published_coco_figures(real_data, name):
    folder = real_data("formats/padilla-review/tests/test_coco_eval")
    metrics = score(folder / "gts", folder / name)
    assert [metrics["AP"], metrics["AP75"]] == pytest.approx([0.503647, 0.571667], abs=1e-6)


@pytest.mark.parametrize("name", ["gts_vocpascal_format", "gts_coco_format"])
def test_published_voc_figures(real_data, name):
    folder = real_data("formats/padilla-review/toyexample")
    metrics = score(folder / name, folder / "dets_coco_format" / "coco_dets.json")
    assert [metrics["mAP50"], metrics["mAP50_voc07"]] == pytest.approx([0.8958, 0.8864], abs=1e-4)
