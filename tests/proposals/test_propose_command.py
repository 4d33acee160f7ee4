import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from rcnn.cli import main
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.proposals.selective_search import selective_search


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for seed, name in enumerate(["photos/a.png", "photos/é b.png", "bare"]):
        pixels = np.random.default_rng(seed).integers(256, size=(30, 45, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(name, "PNG")


def propose(arguments):
    return CliRunner().invoke(main, ["propose", *arguments.split()])


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_each_image_gets_the_librarys_boxes_once():
    result = propose("bare photos bare --output new/out.json --mode single --max-boxes 7 --seed 3")
    assert result.exit_code == 0, result.output
    entries = json.loads(Path("new/out.json").read_bytes(), object_pairs_hook=list)
    assert [Path(name).name for name, _ in entries] == ["bare", "a.png", "é b.png"]
    for name, boxes in entries:
        expected = selective_search(read_image(Path(name)), mode="single", max_boxes=7, seed=3)
        assert boxes == expected.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bare --output photos/../bare", "is one of the inputs"),
        ("photos --output photos/a.png", "is one of the inputs"),
        ("--output photos/a.png bare", "is named like an image"),
        ("bare --output photos", "is a directory"),
        ("missing.jpg --output old.json", "missing.jpg"),
        ("photos broken.jpg --output old.json", "broken.jpg"),
        ("bare --output old.json --max-boxes 0", "--max-boxes"),
    ],
)
def test_a_refused_run_changes_no_file(arguments, message):
    Path("broken.jpg").write_text("not an image")
    Path("old.json").write_text("{}")
    before = contents()
    result = propose(arguments)
    assert result.exit_code != 0
    assert message in result.output
    assert contents() == before
