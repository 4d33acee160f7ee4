import json
from pathlib import Path

import numpy as np
import pytest

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.proposals.fractions import search
from rcnn.pipeline.proposals.given import ProposalFile, as_fractions


@pytest.mark.parametrize("shape", [(90, 120), (60, 900), (900, 60)])
def test_opencv_finds_a_drawn_box_in_a_fixed_order_on_any_shape(shape):
    image = np.zeros((*shape, 3), np.uint8)
    image[shape[0] // 3 : 2 * shape[0] // 3, : shape[1] // 2] = 200, 40, 0
    boxes = search(Photo(image), "opencv", "single", 50, 0)
    assert pairwise_iou(boxes, np.array([[0, 1 / 3, 1 / 2, 2 / 3]])).max() > 0.8
    np.testing.assert_equal(search(Photo(image), "opencv", "single", 50, 0), boxes)


def file_of(folder, content, encoding="utf-8"):
    (folder / "boxes.json").write_text(json.dumps(content), encoding)
    return ProposalFile(folder / "boxes.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_entries_are_found_by_the_end_of_their_paths(tmp_path, encoding):
    content = {"C:\\data\\A\\1.JPG": [[0, 0, 5, 5]], "./b/1.jpg": [[1, 1, 6, 6]], "2.jpg": []}
    file = file_of(tmp_path, content, encoding)
    assert file[Path("a/1.jpg")].tolist() == [[0, 0, 5, 5]]
    assert file[Path("x/b/1.jpg")].tolist() == [[1, 1, 6, 6]]
    assert file[Path("a/2.jpg")].shape == (0, 4)
    for name, message in (
        ("c/1.jpg", "several entries"),
        ("3.jpg", "no entry"),
        ("b/2.jpg", "its own"),
    ):
        with pytest.raises(InputError, match=message):
            file[Path(name)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2, 3]], "must be"),
        ([[1, 2, 3, None]], "must be"),
        ({"a": 1}, "must be"),
        ([[50, 50, 10, 10]], "not widths"),
        ([[0.1, 0.1, 0.5, 0.5]], "look like fractions"),
    ],
)
def test_wrong_boxes_name_the_entry(tmp_path, rows, message):
    with pytest.raises(InputError, match=rf"boxes\.json, a\.jpg: .*{message}"):
        file_of(tmp_path, {"a.jpg": rows})[Path("a.jpg")]


def test_boxes_are_cut_to_the_image_and_limited():
    boxes = np.float32([[300, 0, 400, 9], [-5, 0, 100, 25], [0, 0, 9, 9]])
    assert as_fractions(boxes, 200, 100, 1).tolist() == [[0, 0, 0.5, 0.25]]
