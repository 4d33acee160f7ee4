import json
import os
import re
import shutil
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import safetensors.torch
from PIL import Image

from rcnn import Detector, InputError
from rcnn.pipeline.data import photos
from rcnn.pipeline.data.images import decode
from rcnn.pipeline.detection import model
from rcnn.pipeline.detection.saving import load_detections
from rcnn.pipeline.networks.device import Hardware, torch_threads
from rcnn.stages import paths
from tests.project.projects import DATA, image_file, names_in, rcnn, run_stages


@pytest.fixture(scope="module")
def detector(trained):
    return Detector.load(trained[0])


@pytest.fixture
def photo(trained):
    return image_file(trained[0], names_in(trained[0], "test")[0])


def test_predicting_and_scoring_gives_the_pipelines_metrics(trained, tmp_path):
    project, output = trained[0], tmp_path / "found.json"
    images = [image_file(project, name) for name in names_in(project, "test")]
    assert rcnn("predict", project, *images, "-o", output, "--threshold", 0).exit_code == 0
    scored = json.loads(rcnn("score", project / DATA, output, "--split", "test", "--json").stdout)
    metrics = json.loads((project / paths.METRICS).read_text())
    assert metrics["mAP50"] > 0.05
    for key in "mAP50", "mAP50_voc07", "AP":
        assert scored[key] == pytest.approx(metrics[key], abs=1e-3)


def test_a_path_a_pillow_image_and_an_array_agree(detector, photo):
    expected, picture = detector(photo, threshold=0), Image.open(photo)
    assert len(expected) > 0
    assert set(expected.labels) <= set(detector.classes)
    assert (np.diff(expected.scores) <= 0).all()
    assert (expected.boxes >= 0).all() & (expected.boxes <= picture.size * 2).all()
    for image in str(photo), picture, np.asarray(picture):
        np.testing.assert_equal(vars(detector(image, threshold=0)), vars(expected))
    assert detector(photo, threshold=1).boxes.shape == (0, 4)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (900, 2, 3)])
def test_any_shape_of_image_works(detector, shape):
    assert np.isfinite(detector(np.zeros(shape, np.uint8), threshold=0).boxes).all()


@pytest.mark.parametrize("image", [np.zeros((9, 9, 3)), np.zeros((9, 9), np.uint8), None])
def test_other_arrays_are_refused(detector, image):
    with pytest.raises(InputError, match="uint8 RGB"):
        detector(image)


def test_an_unreadable_image_is_named_and_the_rest_are_done(trained, photo, tmp_path):
    for folder in "a", "b":
        (tmp_path / folder).mkdir()
        shutil.copy(photo, tmp_path / folder / "same.jpg")
    (tmp_path / "a" / "broken.jpg").write_text("not an image")
    for _ in range(2):  # the second time, the drawn pictures lie among the images
        done = rcnn(
            "predict", trained[0] / paths.MODEL, tmp_path, "--draw", tmp_path, "--threshold", 0
        )
        assert done.exit_code == 1
        assert "broken.jpg" in done.stderr
        assert len({row["image"] for row in json.loads(done.stdout)}) == 2
        assert len(list(tmp_path.rglob("*.detections.jpg"))) == 2
    assert (tmp_path / "a" / "same.jpg").read_bytes() == photo.read_bytes()


def test_an_output_replaces_only_earlier_detections(trained, photo, tmp_path):
    labels = tmp_path / "labels.json"
    labels.write_text('{"images": []}')
    for output in labels, photo:
        assert rcnn("predict", trained[0], photo, "-o", output).exit_code == 1
    assert labels.read_text() == '{"images": []}'
    for _ in range(2):
        done = rcnn("predict", trained[0], photo, "-o", tmp_path / "found.json", "--threshold", 0)
        assert done.exit_code == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-5] + bytes([data[-5] ^ 1]) + data[-4:],
        lambda data: data.replace(b"arrow", b"arrox"),
        lambda data: safetensors.numpy.save({"other": np.ones(1)}),
    ],
)
def test_a_damaged_model_is_refused(trained, tmp_path, damage):
    (file := tmp_path / "model.safetensors").write_bytes(
        damage((trained[0] / paths.MODEL).read_bytes())
    )
    with pytest.raises(InputError, match="damaged or is not an rcnn model"):
        Detector.load(file)


def test_a_newer_older_or_missing_model_is_refused(trained, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="There is no model"):
        Detector.load(tmp_path)
    monkeypatch.setattr(model, "FORMAT", 0)
    with pytest.raises(InputError, match="upgrade rcnn"):
        Detector.load(trained[0])
    monkeypatch.setattr(model, "FORMAT", 99)
    with pytest.raises(InputError, match=r"from an earlier rcnn.*train again"):
        Detector.load(trained[0])


def test_a_folder_of_weights_is_used_and_others_are_refused(project, photo, backbone_weights):
    (folder := project / "weights").mkdir()
    halved = {k: v.half() for k, v in safetensors.torch.load_file(backbone_weights).items()}
    safetensors.torch.save_file(halved, folder / "model.safetensors")
    with pytest.raises(InputError, match="other backbone weights"):
        Detector.load(project, weights=folder)
    rcnn("init", "--project", project, "-S", f"frugal_rcnn.maps.weights={folder}")
    assert "weights/model.safetensors" in (project / "dvc.yaml").read_text()
    run_stages(project, ["maps", "detect"])
    assert len(Detector.load(project)(photo, threshold=0)) > 0


def test_a_list_of_images_gives_a_list(detector, photo):
    blank = np.zeros((9, 9, 3), np.uint8)
    for image, found in zip([photo, blank], detector([photo, blank], 0), strict=True):
        np.testing.assert_allclose(found.scores[:3], detector(image, 0).scores[:3], atol=0.01)
    assert detector([]) == []


def test_batches_keep_the_order_and_go_on_after_a_bad_file(detector, photo, tmp_path, monkeypatch):
    (cut := tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:2000])
    pixels = np.asarray(Image.open(photo))
    tasks = [(image, None) for image in (photo, cut, pixels[:100], pixels[::-1], photo)]
    singles = list(detector.finder.stream(tasks, len(tasks)))
    monkeypatch.setattr(detector.finder._backbone.batch, "size", 3)  # as on an accelerator
    batched = list(detector.finder.stream(tasks, len(tasks)))
    assert "cut.jpg" in str(batched.pop(1))
    assert "cut.jpg" in str(singles.pop(1))
    for one, other in zip(singles, batched, strict=True):
        assert one.photo.size == other.photo.size
        np.testing.assert_allclose(one.found.scores[:1], other.found.scores[:1], atol=0.05)


def test_prediction_goes_on_when_memory_leaves_batches_of_one(detector, photo, monkeypatch):
    backbone, lock = detector.finder._backbone, threading.RLock()
    forward = backbone.model.forward

    def cramped(pixels):
        if len(pixels) > 1:
            raise RuntimeError("MPS backend out of memory")
        return forward(pixels)

    @contextmanager
    def turn(_):
        assert lock.acquire(timeout=20), "deadlock"
        try:
            yield
        finally:
            lock.release()

    monkeypatch.setattr(backbone.model, "forward", cramped)
    monkeypatch.setattr(backbone.batch, "size", 2)
    monkeypatch.setattr(Hardware, "turn", turn)
    assert len(detector([photo] * 5)) == 5
    assert backbone.batch.size == 1


def test_a_piped_image_is_drawn(trained, photo, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[photo.read_bytes()], daemon=True).start()
    assert rcnn("predict", trained[0], pipe, "--draw", tmp_path / "drawn").exit_code == 0
    [drawn] = (tmp_path / "drawn").iterdir()
    assert Image.open(drawn).size == Image.open(photo).size


def test_large_jpegs_are_seen_as_in_the_pipeline_and_drawn_in_full(project, tmp_path, monkeypatch):
    name, exif = names_in(project, "test")[0], Image.Exif()
    file, exif[274] = image_file(project, name), 6
    Image.open(file).resize((1501, 2003)).save(file, exif=exif)
    labels = project / DATA / "Annotations" / f"{name}.xml"
    labels.write_text(re.sub("(?s)<size>.*</size>", "", labels.read_text()))
    run_stages(project, ["dataset", "proposals", "maps", "features", "detect", "evaluate"])

    detector, factors = Detector.load(project), []
    monkeypatch.setattr(photos, "decode", lambda *a: factors.append(a[2]) or decode(*a))
    with torch_threads(1):
        found = detector(file, threshold=0)
    assert factors == [4]
    stored = load_detections(project / paths.DETECTIONS, detector.classes)
    np.testing.assert_equal(vars(found), vars(stored[f"JPEGImages/{file.name}"]))
    assert rcnn("predict", project, file, "--draw", tmp_path).exit_code == 0
    assert Image.open(tmp_path / f"{file.name}.detections.jpg").size == (2003, 1501)


def test_each_class_has_a_threshold_that_can_be_replaced(detector, photo):
    everything = detector(photo, threshold=0)
    limits = [detector.thresholds[name] for name in everything.labels]
    assert len(detector(photo)) == (everything.scores >= limits).sum()
    name = str(everything.labels[-1])
    found = detector(photo, dict.fromkeys(detector.classes, 1) | {name: 0})
    assert found.labels.tolist() == [name] * (everything.labels == name).sum()
    for wrong, message in (50, "from 0 to 1"), ({"unicorn": 0.5}, "no 'unicorn'"):
        with pytest.raises(InputError, match=message):
            detector(photo, wrong)


def test_detections_can_be_taken_one_by_one(detector, photo):
    found = detector(photo, threshold=0)[:3]
    assert [one.boxes.tolist() for one in found] == [[box] for box in found.boxes.tolist()]


def test_a_truncated_pillow_image_is_an_input_error(detector, photo, tmp_path):
    (file := tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:2000])
    with Image.open(file) as picture, pytest.raises(InputError, match="damaged"):
        detector(picture)
