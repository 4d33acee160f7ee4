import json
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.detections import Detections
from rcnn.pipeline.predicting.label_files import SUFFIXES, voc_text
from rcnn.pipeline.predicting.label_folder import LabelFolder
from rcnn.pipeline.predicting.running import Log, Result
from rcnn.pipeline.predicting.sources import find_sources
from tests.predicting import fakes
from tests.predicting.fakes import BOX, FORMULA, MARKUP, contents, predict, rcnn, read_back, save

each_format = pytest.mark.parametrize("format", SUFFIXES)
RED, GREEN = [(MARKUP, BOX)], [(FORMULA, BOX)]
EXPECTED = {"a.png": RED, "b.jpg": GREEN, "empty.png": [], "more é/a.png": GREEN}


@each_format
@pytest.mark.parametrize("folder", ["labelled", "photos"])
def test_labels_read_back_with_their_images(photos, format, folder):
    assert predict(photos, "--format", format, "-o", folder).exit_code == 0
    assert read_back(Path(folder)) == EXPECTED
    assert json.loads(rcnn("check", folder, "--json").stdout)["format"] == format
    assert rcnn("check", folder).exit_code == 0
    assert Path(folder, "b.jpg").read_bytes() == (photos / "b.jpg").read_bytes()


@each_format
@pytest.mark.parametrize("folder", ["labelled", "photos", "photos/labelled"])
def test_a_second_run_only_adds(photos, format, folder):
    predict(photos, "--format", format, "-o", folder, "--threshold", 0.8)
    save(photos / "new.png")
    before = contents(Path())
    done = predict(photos, "--format", format, "-o", folder)
    assert done.exit_code == 0 and "in 1 image. Kept" in done.stderr
    assert before.items() <= contents(Path()).items()
    unsure = {"b.jpg": [], "more é/a.png": []}
    assert read_back(Path(folder)) == EXPECTED | unsure | {"new.png": RED}


@each_format
def test_copies_get_stems_of_their_own(format):
    for name, channel in {"1/a.jpg": 0, "1/A.png": 1, "1/bare": 0, "2/a.jpg": None}.items():
        save(Path(name), channel)
    for _ in range(2):
        for batch in ["1/a.jpg", "1/A.png", "1/bare"], ["2"]:
            assert predict(*batch, "--format", format, "-o", "out").exit_code == 0
    assert read_back(Path("out")) == {
        "a.jpg": RED,
        "A-2.png": GREEN,
        "a-3.jpg": [],
        "bare.jpg": RED,
    }


def test_images_that_would_share_a_label_file_in_place_are_named():
    for name in "a.jpg", "a.png", "classes.png", "fine.png":
        save(Path("in", name))
    done = predict("in", "--format", "yolo", "-o", "in")
    assert done.exit_code == 1 and done.stderr.count("rename it") == 3
    assert read_back(Path("in")) == {"fine.png": RED}


def test_labels_in_a_folder_of_their_own_are_respected():
    save(Path("data/JPEGImages/old.png"))
    predict("data", "--format", "voc", "-o", "data", "--threshold", 1)
    Path("data/Annotations").mkdir()
    Path("data/JPEGImages/old.xml").rename("data/Annotations/old.xml")
    save(Path("data/JPEGImages/new.png"))
    predict("data", "--format", "voc", "-o", "data")
    assert read_back(Path("data")) == {"JPEGImages/old.png": [], "JPEGImages/new.png": RED}


def test_an_existing_class_list_keeps_its_order(photos):
    (photos / "classes.txt").write_text(text := f"Blue\nother\n{FORMULA}\n{MARKUP}\n", "utf-8")
    predict(photos, "--format", "yolo", "-o", photos)
    assert (photos / "a.txt").read_text() == "3 0.333333 0.312500 0.333333 0.375000\n"
    assert (photos / "more é/classes.txt").read_text("utf-8") == text
    assert read_back(photos) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("classes.txt", "blue\n", f"lacks the model's {MARKUP}"),
        ("a.txt", "0 0.5 0.5 0.1 0.1\n", "no class list"),
        ("data.yaml", "names: [blue]\n", "a data set of its own"),
    ],
)
def test_indices_whose_sense_would_change_are_refused(photos, name, text, message):
    (photos / name).write_text(text)
    before = contents(photos)
    assert message in predict(photos, "--format", "yolo", "-o", photos).stderr
    assert contents(photos) == before


def test_voc_counts_from_one_and_is_always_well_formed():
    root = ElementTree.fromstring(voc_text(fakes.find(fakes.scene()), "<\x01\udce9>.png", 96, 64))
    assert root.findtext("object/name") == MARKUP
    assert [corner.text for corner in root.find("object/bndbox")] == ["17", "9", "48", "32"]


def span(size):
    ends = st.tuples(st.floats(0, size), st.floats(0, size)).map(sorted)
    return ends.filter(lambda pair: pair[1] - pair[0] > 0.2)


@pytest.mark.parametrize(("format", "error"), [("voc", 2), ("yolo", 0.01), ("labelme", 0.01)])
@given(spans=st.lists(st.tuples(span(96), span(64)), min_size=1, max_size=3))
def test_any_boxes_read_back(format, error, spans):
    boxes = np.array(spans).transpose(0, 2, 1).reshape(-1, 4)
    boxes = np.vstack([boxes, BOX])  # boxes all within one pixel would be taken for fractions
    found = Detections(boxes, np.ones(len(boxes)), np.array(["cat"] * len(boxes)))
    with tempfile.TemporaryDirectory() as name:
        save(image := Path(name, "a.png"))
        folder = LabelFolder(Path(name), format, find_sources([image]), Log(print))
        folder.write([Result(image, None, (96, 64), found)], ["cat"])
        np.testing.assert_allclose(
            [box for _, box in read_back(Path(name))["a.png"]], boxes, 0, error
        )
