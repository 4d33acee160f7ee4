import json

import pytest
from click.testing import CliRunner
from PIL import Image
from pycocotools.coco import COCO

from rcnn.cli import main
from tests.data.writers import FORMATS, PETS, contents, put, read, write


def check(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)


def test_report(tmp_path):
    write("voc", tmp_path / "train", PETS | {"d.jpg": [("cat", 70, 40, 99, 60)]})
    write("voc", tmp_path / "val")
    result = check(tmp_path)
    assert result.exit_code == 0
    for text in "Format: voc", "Train on train: 4 images", "cat         5", "train/d.xml, object 1":
        assert text in result.stdout
    facts = json.loads(check(tmp_path, "--json").stdout)
    assert (facts["format"], facts["images"], facts["boxes"]) == ("voc", 7, 9)
    assert (facts["classes"], facts["splits"]) == ({"cat": 5, "dog": 4}, {"train": 4, "val": 3})
    assert facts["box_sizes"]["shortest_side"] == 10
    assert [problem["kind"] for problem in facts["problems"]] == ["box clipped"]


def test_all_errors_come_at_once_and_set_the_status(tmp_path):
    write("voc", tmp_path)
    put(tmp_path / "a.xml", "<annotation>")
    put(tmp_path / "b.jpg", "text")
    result = check(tmp_path, "--json")
    assert result.exit_code == 1
    files = [p["file"] for p in json.loads(result.stdout)["problems"] if p["level"] == "error"]
    assert files == ["a.xml", "b.jpg"]
    assert check(tmp_path, "--on-error", "skip").exit_code == 0


def test_a_refusal_is_json_too(tmp_path):
    result = check(tmp_path / "absent", "--json")
    assert result.exit_code == 1
    assert "no such file" in json.loads(result.stdout)["problems"][0]["message"]


@pytest.mark.parametrize("format", FORMATS)
def test_coco_export_reads_back(tmp_path, format):
    write(format, tmp_path)
    file = tmp_path / "out.json"
    assert check(tmp_path, "--coco", file).exit_code == 0
    assert contents(read(file).labels) == PETS
    loaded = COCO(file)
    assert sorted(loaded.anns) == [1, 2, 3, 4]
    assert loaded.dataset["info"] == {}
    assert (loaded.anns[1]["area"], loaded.anns[1]["iscrowd"]) == (750, 0)
    assert sorted(loaded.cats) == ([0, 3] if format == "coco" else [1, 2])


def test_outputs_never_replace_the_data(tmp_path):
    file = write("coco", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "own files" in check(tmp_path, "--coco", file).stderr
    assert check(tmp_path, "--draw", tmp_path).exit_code == 0
    assert before == {path: path.read_bytes() for path in before}
    with Image.open(tmp_path / "a.jpg.boxes.jpg") as drawn:
        assert drawn.width / drawn.height == 80 / 50
    assert contents(read(tmp_path).labels) == PETS
