"""Seeded random labels, and seeded random damage."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rcnn.pipeline.errors import InputError
from tests.data.writers import FORMATS, SIZE, contents, put, read, write

NAMES = ["cat", "traffic light", "é,猫", 'say "x"', "a&b<c>", "7", "no", "a;b"]
PIECES = [
    b"",
    b"\0",
    b"\xff",
    b'"',
    b",",
    b"\n",
    b"-",
    b"e999",
    b"null",
    b"[]",
    b"{}",
    b"<",
    b"9" * 30,
]


@st.composite
def boxes(draw):
    (x1, x2), (y1, y2) = (
        (start := draw(st.integers(0, 4 * side - 8)), draw(st.integers(start + 8, 4 * side)))
        for side in SIZE
    )
    return draw(st.sampled_from(NAMES)), x1 / 4, y1 / 4, x2 / 4, y2 / 4


labellings = st.dictionaries(
    st.text("ab1 ._é", min_size=1, max_size=5).map(lambda name: f"x{name}x.png"),
    st.lists(boxes(), max_size=4),
    max_size=3,
).map(lambda labels: labels | {"first.png": [("cat", 2, 3, 20, 30)]})


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=30)
@given(labellings)
def test_labels_read_back_equal(format, labels):
    with tempfile.TemporaryDirectory() as folder:
        write(format, Path(folder), labels)
        found = read(Path(folder))
    assert contents(found.labels) == labels
    assert not [problem for problem in found.dataset.problems if problem.file]


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_files_give_sound_boxes_or_a_message(tmp_path, format):
    write(format, tmp_path)
    if format == "yolo":
        put(tmp_path / "data.yaml", "path: .\ntrain: [train.txt]\nnames:\n  0: cat\n  1: dog\n")
    put(tmp_path / "train.txt", "a.jpg\nb.jpg\nc.jpg\n")
    files = [file for file in sorted(tmp_path.iterdir()) if file.stem not in "bc"]
    rng = np.random.default_rng(0)
    for _ in range(200):
        file = files[rng.integers(len(files))]
        data = whole = file.read_bytes()
        for _ in range(rng.integers(1, 4)):
            start = rng.integers(min(len(data), 700) + 1)
            data = (
                data[:start] + PIECES[rng.integers(len(PIECES))] + data[start + rng.integers(9) :]
            )
        put(file, data[: rng.integers(len(data) + 1)] if rng.random() < 0.1 else data)
        with suppress(InputError):
            found = read(tmp_path)
            found.describe().encode()
            for image in found.images.values():
                low, high = image.boxes[:, :2], image.boxes[:, 2:]
                size = image.pixels.width, image.pixels.height
                assert ((low >= 0) & (low < high) & (high <= size)).all()
        put(file, whole)
