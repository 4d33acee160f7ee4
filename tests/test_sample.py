import numpy as np
import pytest
from click.testing import CliRunner
from defusedxml import ElementTree
from PIL import Image

from rcnn.cli import main
from rcnn.pipeline.data import sample
from rcnn.pipeline.data.sample import KINDS, add_objects, write_sample


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def annotation(folder, name):
    root = ElementTree.parse(folder / "Annotations" / f"{name}.xml").getroot()
    size = int(root.findtext("size/width")), int(root.findtext("size/height"))
    boxes = np.array([[int(edge.text) for edge in box] for box in root.iter("bndbox")])
    return size, [kind.text for kind in root.iter("name")], boxes


def test_the_command_writes_a_voc_tree(tmp_path):
    result = CliRunner().invoke(main, ["sample", str(tmp_path), "--train", "20", "--test", "5"])
    assert result.exit_code == 0, result.output
    for split, count in [("train", 20), ("test", 5)]:
        names = (tmp_path / "ImageSets" / "Main" / f"{split}.txt").read_text().split()
        assert len(names) == count
        seen = set()
        for name in names:
            size, kinds, boxes = annotation(tmp_path, name)
            with Image.open(tmp_path / "JPEGImages" / f"{name}.jpg") as image:
                assert image.size == size
            assert 3 <= len(kinds) <= 7
            assert (boxes[:, :2] >= 1).all()
            assert (boxes[:, 2:] <= size).all()
            sides = (boxes[:, 2:] - boxes[:, :2] + 1).max(axis=1)
            assert ((sides >= 28) & (sides <= 160)).all()
            seen.update(kinds)
        assert seen == set(KINDS)
    assert len({path.read_bytes() for path in (tmp_path / "JPEGImages").iterdir()}) == 25


@pytest.mark.parametrize("kind", KINDS)
def test_a_box_holds_exactly_the_painted_pixels(kind):
    for seed in range(10):
        image = np.zeros((300, 400, 3), np.uint8)
        (box,) = add_objects(image, [kind], np.random.default_rng(seed))
        assert Image.fromarray(image).getbbox() == tuple(box)


def test_corners_are_one_based_and_inclusive(tmp_path, monkeypatch):
    top_left_pixel = [0, 0, 1, 1]
    monkeypatch.setattr(sample, "add_objects", lambda _, kinds, __: [top_left_pixel] * len(kinds))
    write_sample(tmp_path, train=1, test=0)
    assert annotation(tmp_path, "train_0000")[2][0].tolist() == [1, 1, 1, 1]


def test_the_seed_fixes_every_byte(tmp_path):
    for name, seed in [("first", 3), ("again", 3), ("other", 4)]:
        write_sample(tmp_path / name, train=3, test=2, seed=seed)
    first = contents(tmp_path / "first")
    assert first == contents(tmp_path / "again")
    assert first != contents(tmp_path / "other")


def test_more_training_images_change_no_other_image(tmp_path):
    write_sample(tmp_path / "small", train=1, test=2)
    write_sample(tmp_path / "large", train=3, test=2)
    small, large = (contents(tmp_path / name / "JPEGImages") for name in ("small", "large"))
    assert small.items() < large.items()


@pytest.mark.parametrize("target", [".", "notes.txt"])
def test_existing_files_are_left_alone(tmp_path, target):
    (tmp_path / "notes.txt").write_text("mine")
    result = CliRunner().invoke(main, ["sample", str(tmp_path / target)])
    assert result.exit_code == 1
    assert "not an empty folder" in result.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("option", [["--train", "0"], ["--test", "many"], ["--seed", "-1"]])
def test_a_bad_option_is_named(tmp_path, option):
    result = CliRunner().invoke(main, ["sample", str(tmp_path), *option])
    assert result.exit_code == 2
    assert option[0] in result.output
