"""Files as Windows, spreadsheets and people save them."""

import pytest

from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.text import read_text
from rcnn.pipeline.errors import InputError
from tests.data.writers import FORMATS, contents, problems, put, read, write

WESTERN = ["é", "café", "Größe", "piñón_001\npiñón_002", "maçã", "été\n", "ÉCOLE", "Œuf à 5 €"]
LABELS = {"été 1.jpg": [("pêche", 1, 2, 30, 40)], "b.jpg": [("café", 5, 6, 30, 40)]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_short_files_with_accents(tmp_path, encoding):
    others = [] if encoding == "cp1252" else ["猫", "кошка", "żółw", "🐈", "§±¶", "قطة", ""]
    for text in WESTERN + others:
        for padded in text, "x," * 3000 + text:
            assert read_text(str(put(tmp_path / "x", padded.encode(encoding)))) == padded


def test_text_that_cannot_be_told_names_the_fix(tmp_path):
    for data in "cat\n".encode("utf-16-le"), b"\x81\x8d":
        with pytest.raises(InputError, match="save it as UTF-8"):
            read_text(str(put(tmp_path / "x", data)))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \n\n"])
def test_every_file_may_be_saved_another_way(tmp_path, format, encoding, line_end):
    write(format, tmp_path, LABELS)
    if format in ("voc", "labelme", "yolo"):
        put(tmp_path / "train.txt", "été 1\nb\n")
    if format == "yolo":
        put(tmp_path / "data.yaml", "train: train.txt\nnames:\n  - café\n  - pêche\n")
    for file in tmp_path.iterdir():
        if file.suffix != ".jpg":
            text = file.read_text("utf-8").replace("\n", line_end)
            if file.suffix == ".xml" and encoding == "cp1252":
                text = '<?xml version="1.0" encoding="windows-1252"?>' + text
            put(file, text.encode(encoding))
    found = read(tmp_path)
    assert contents(found.labels) == LABELS
    assert bool(problems(found, "legacy encoding")) == (encoding == "cp1252")


@pytest.mark.parametrize("name", ["boxes.txt", "labels.txt"])
def test_a_spreadsheets_unicode_text(tmp_path, name):
    file = write("csv", tmp_path, LABELS)
    put(tmp_path / name, file.read_text("utf-8").replace(",", "\t").encode("utf-16"))
    file.unlink()
    assert load_dataset(tmp_path).format == "csv"


@pytest.mark.parametrize("name", ["e\u0301te\u0301 1.jpg", "été\xa01.jpg"])
def test_names_that_look_the_same_match(tmp_path, name):
    write("coco", tmp_path, LABELS)
    (tmp_path / "été 1.jpg").rename(tmp_path / name)
    assert len(read(tmp_path).images) == 2
