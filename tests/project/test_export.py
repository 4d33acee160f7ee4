"""The default method's export."""

import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from benchmarks.agreement import Exported
from rcnn import Detector
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.exporting.leaving_out import as_exported
from rcnn.stages import paths
from tests.exporting.running import assert_alike
from tests.project.projects import image_file, names_in, rcnn

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def photo(trained):
    return read_image(image_file(trained[0], names_in(trained[0], "test")[0]))


@pytest.fixture(scope="module")
def folder(trained, photo, tmp_path_factory):
    """The trained model, changed to tile images much larger than its own, and its export."""
    folder = tmp_path_factory.mktemp("export")
    model = as_exported(Model.load(trained[0] / paths.MODEL))
    about = model.description.model_copy(deep=True)
    about.regions.pixels = photo[..., 0].size
    about.backbone.resolution.cell_pixels = (about.regions.pixels / 120) ** 0.5
    replace(model, description=about).save(folder / "model.safetensors")
    done = rcnn("export", folder / "model.safetensors", "--output", folder / "detector.onnx")
    assert done.exit_code == 0, done.output
    assert "left out" not in done.output
    return folder


@pytest.fixture(scope="module")
def both(folder):
    detector = Detector.load(folder / "model.safetensors", device="cpu", precision="float32")
    return Exported(folder / "detector.onnx"), detector


@pytest.mark.parametrize("size", [None, (1, 1), (2, 900), (900, 2)])
def test_it_finds_what_the_detector_finds(both, photo, size):
    image = np.resize(photo, (*size, 3)) if size else photo
    # In so plain an image regions nearly tie, so rounding changes which of them are there to vote.
    assert_alike(*(detect(image, 0) for detect in both), share=0.9, score=0.05 if size else 0.005)


def test_it_does_so_in_tiles(both, photo):
    image = np.tile(photo, (3, 6, 1))
    found, expected = (detect(image, 0) for detect in both)
    assert len(expected) > 100
    assert_alike(found, expected, share=0.95)


def test_thresholds_are_the_models_unless_given(both, photo):
    exported, detector = both
    everything = exported(photo, 0)
    assert exported.classes == detector.classes
    assert len(exported(photo)) == len(detector(photo)) < len(everything)
    only_first = exported(photo, [0] + [1] * (len(exported.classes) - 1))
    assert len(only_first) == (everything.labels == exported.classes[0]).sum()


def test_the_file_is_valid_alone_and_holds_no_paths(folder):
    assert {file.name for file in folder.iterdir()} == {"model.safetensors", "detector.onnx"}
    data = (folder / "detector.onnx").read_bytes()
    onnx.checker.check_model(data)
    for text in str(ROOT), str(folder), sys.prefix, "site-packages":
        assert text.encode() not in data


def test_the_documented_example_runs(folder, trained, tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/exporting.md").read_text(), re.S)
    shutil.copy(image_file(trained[0], names_in(trained[0], "test")[0]), tmp_path / "photo.jpg")
    (tmp_path / "detector.onnx").symlink_to(folder / "detector.onnx")
    monkeypatch.chdir(tmp_path)
    exec(example, {})


def test_the_cost_of_leaving_out_selective_search_is_told(project, monkeypatch):
    monkeypatch.setattr("rcnn.pipeline.exporting.file.export", lambda *_: b"")
    told = rcnn("export", project, "-o", project / "out.onnx").output
    figure = re.search(r"4 test images, mAP50 is (\S+) with it and \S+ without", told)[1]
    metrics = json.loads((project / paths.METRICS).read_text())
    assert float(figure) == pytest.approx(metrics["mAP50"], abs=2e-3)
    for file in (project / paths.MAPS).glob("*.h5"):
        file.unlink()
    told = rcnn("export", project, "-o", project / "out.onnx").output
    assert "Selective Search is left out" in told
    assert "To measure it" in told
