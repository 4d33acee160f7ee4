import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rcnn.pipeline.data.cells import escape, unescape
from tests.predicting.fakes import BOX, FORMULA, MARKUP, contents, predict, rcnn, read_back, save


@pytest.fixture
def truth(photos):
    """COCO labels whose ids follow no order."""
    images = {"more é/a.png": 40, "b.jpg": 7, "a.png": 0, "empty.png": 12}
    content = {
        "info": {},
        "images": [{"id": id_, "file_name": name} for name, id_ in images.items()],
        "categories": [{"id": 9, "name": MARKUP.upper()}, {"id": 0, "name": FORMULA}],
        "annotations": [
            {"id": at, "image_id": image, "category_id": category, "bbox": [16, 8, 32, 24]}
            | {"area": 768, "iscrowd": 0}
            for at, (image, category) in enumerate([(0, 9), (7, 0), (40, 0)], start=1)
        ],
    }
    (file := photos / "labels.json").write_text(json.dumps(content))
    return file


def test_help_imports_no_torch():
    code = (
        "import sys; from rcnn.cli import main\n"
        "for words in ['--help'], ['predict', '--help']: main(words, standalone_mode=False)\n"
        "sys.exit('torch' in sys.modules)"
    )
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", code], cwd=root, check=True, capture_output=True)


def test_an_unreadable_file_is_named_and_the_rest_are_done(photos):
    for name in "0.jpg", "0.mp4":
        (photos / name).write_text("neither")
    done = predict(photos, photos.absolute() / "a.png", "--draw", "drawn")
    assert done.exit_code == 1
    assert all(text in done.stderr for text in ("0.jpg", "0.mp4", "3 objects in 4 images"))
    rows = json.loads(done.stdout)
    assert rows[0] == {"image": "photos/a.png", "label": MARKUP, "score": 0.9, "box": BOX}
    assert [row["box"] for row in rows] == [BOX] * 3
    assert Image.open("drawn/more é/a.png.detections.jpg").size == (384, 256)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], [MARKUP, FORMULA]),
        (["0"], [MARKUP, FORMULA, "blue"]),
        (["blue=0.3", f"{FORMULA}=0.8"], [MARKUP, "blue"]),
        (["blue=0", "1"], ["blue"]),
    ],
)
def test_thresholds(values, expected):
    for channel in range(3):
        save(Path(f"in/{channel}.png"), channel)
    done = predict("in", *(f"--threshold={value}" for value in values))
    assert [row["label"] for row in json.loads(done.stdout)] == expected


def test_a_threshold_for_an_unknown_class_writes_nothing(photos):
    done = predict(photos, "--threshold", "unicorn=0.5")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "no 'unicorn'" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent", "no such file"),
        ("--threshold nan", "from 0 to 1"),
        ("--threshold blue=50", "from 0 to 1"),
        ("--threshold blue", "not a valid float"),
        ("-o photos", "is a folder"),
        ("-o photos/a.png", "one of the inputs"),
        ("-o new.mp4", "named like an image or a video"),
        ("-o photos/labels.json", "holds something else"),
        ("-o studio.json", "holds something else"),
        ("-o labels.csv", "holds something else"),
        ("-o labels.csv/found.json", "not a folder"),
        ("--draw labels.csv", "not a folder"),
        ("a.png a.png.detections.jpg --draw .", "would replace the input"),
        ("--format voc", "give --output a folder"),
        ("--format voc -o found.json", "give --output a folder"),
        ("--format voc -o photos", "holds coco labels"),
        ("--format csv --ids photos/labels.json", "is for --format coco"),
        ("--ids studio.json", "not a COCO file"),
        ("clip.mp4 --format coco", "cannot hold a video"),
        ("clip.mp4 --proposals studio.json", "not for video"),
    ],
)
def test_mistakes_are_told_before_the_model_loads(truth, loads, arguments, message):
    Path("studio.json").write_text('[{"image": "a.png", "id": 1, "label": []}]')
    Path("labels.csv").write_text("image,label,x1,y1,x2,y2\n")
    for name in "a.png", "a.png.detections.jpg", "clip.mp4":
        save(Path(name))
    before = contents(Path())
    done = predict("photos", *arguments.split())
    assert done.exit_code and message in done.stderr
    assert not loads and contents(Path()) == before


@pytest.mark.parametrize(
    "options",
    ["f.json", "f.CSV", "f --format csv", "f.json --format coco", "f --ids photos/labels.json"],
)
def test_score_reads_each_listing_and_a_second_run_replaces_all_but_csv(truth, options):
    statuses = [predict("photos", "-o", *options.split()).exit_code for _ in range(2)]
    assert statuses == [0, "csv" in options.lower()]
    assert json.loads(rcnn("score", truth, options.split()[0], "--json").stdout)["AP"] == 1


def test_score_reads_the_csv_as_a_spreadsheet_saves_it(truth):
    predict("photos", "-o", "found.csv")
    with open("found.csv", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    with open("saved.csv", "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [[f" {t.title()}" for t in header], [""] * 7, *rows]
        )
    assert json.loads(rcnn("score", truth, "saved.csv", "--json").stdout)["AP"] == 1


def test_detections_among_the_images_are_not_taken_for_their_labels(truth):
    predict("photos", "-o", "photos/found.csv")
    assert json.loads(rcnn("check", "photos", "--json").stdout)["format"] == "coco"


def test_a_run_that_reads_nothing_keeps_earlier_results(photos):
    predict("photos", "-o", "found.json")
    Path("bad.jpg").write_text("not an image")
    before = contents(Path())
    assert predict("bad.jpg", "-o", "found.json").exit_code == 1
    assert contents(Path()) == before


def test_a_long_name_can_be_drawn():
    save(Path("x" * 232 + ".png"), 0)
    assert predict(".", "--draw", "drawn").exit_code == 0


def test_score_refuses_another_table(truth):
    Path("found.csv").write_text("image,label,x1,y1,x2,y2\n")
    assert "expected the columns" in rcnn("score", truth, "found.csv").stderr


def test_pycocotools_scores_the_results(truth):
    save(Path("photos/unlisted.png"))
    done = predict("photos", "--ids", truth, "-o", "found.json")
    assert done.exit_code == 0 and "unlisted.png" in done.stderr and "lacks: blue" in done.stderr
    labels = COCO(truth)
    evaluation = COCOeval(labels, labels.loadRes("found.json"), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_ids_go_by_the_whole_path_where_names_repeat(truth):
    [row] = json.loads(predict("photos/more é", "--ids", truth).stdout)
    assert row["image_id"] == 40


@pytest.mark.parametrize(("names", "ids"), [(["007", "12"], [7, 12]), (["007", "7"], [1, 2])])
def test_without_labels_numbered_files_give_the_ids(names, ids):
    for name in names:
        save(Path(f"in/{name}.png"))
    assert [row["image_id"] for row in json.loads(predict("in", "--format", "coco").stdout)] == ids


def test_formulas_stay_text_in_csv():
    save(Path("@a;=1,b.png"), 1)
    save(Path("c.png"), 0)
    predict(".", "-o", "found.csv")
    with open("found.csv", encoding="utf-8") as file:
        rows = [(row["image"], row["label"]) for row in csv.DictReader(file)]
    assert rows == [("./@a;=1,b.png", f"'{FORMULA}"), ("c.png", MARKUP)]
    labels = read_back(Path("found.csv"))
    assert labels["c.png"] == [(MARKUP, BOX)] and labels["@a;=1,b.png"][0][1] == BOX


@given(st.text("'=+-@ \t\ra", max_size=5))
def test_escaping_can_be_undone(name):
    assert unescape(escape(name)) == name
    assert not escape(name).lstrip(" ").startswith(tuple("=+-@\t\r"))
