import csv
import json
import struct
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

from rcnn.commands.detecting import Detecting
from rcnn.pipeline.predicting import running
from rcnn.pipeline.predicting.video import _Stream, read_frames
from tests.predicting.fakes import BOX, MARKUP, film, find, predict, read_back, save, scene


def test_rows_carry_frame_and_time():
    rows = json.loads(predict(film(Path("clip.mp4")), "--every", 4).stdout)
    assert [(row["frame"], row["time"]) for row in rows] == [(0, 0), (4, 0.4), (8, 0.8)]
    assert {row["label"] for row in rows} == {MARKUP}  # red, so the channels are in order
    np.testing.assert_allclose([row["box"][0] for row in rows], [16, 24, 32], atol=1)


def test_csv_has_frames_only_for_video():
    save(Path("a.png"))
    film(Path("clip.AVI"), 2)
    rows = csv.DictReader(predict(".", "--format", "csv").stdout.splitlines())
    assert [(row["frame"], row["time"]) for row in rows] == [("", ""), ("0", "0.0"), ("1", "0.1")]


@pytest.mark.parametrize(
    "name",
    ["é 猫.mp4", "%03d.mp4", "concat:other.mp4", *["\udce9.mp4"] * (sys.platform == "linux")],
)
def test_a_name_is_only_a_name_and_the_drawn_video_lasts_as_long(name):
    film(Path("clip.mp4")).rename(name)
    for _ in range(2):  # the second time, the drawn video lies among the sources
        done = predict(".", "--draw", ".", "--every", 2)
        assert done.exit_code == 0 and len(json.loads(done.stdout)) == 5
    [drawn] = Path().glob("*.detections.mp4")
    assert [frame.time for frame in read_frames(drawn, 1, print)] == [0, 0.2, 0.4, 0.6, 0.8]


def test_a_playlist_named_like_a_video_is_not_followed():
    film(Path("other.avi"))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile other.avi\n")
    done = predict("list.mp4")
    assert (done.exit_code, json.loads(done.stdout)) == (1, [])


def test_rotation_is_applied():
    data = bytearray(film(path := Path("phone.mp4")).read_bytes())
    quarter_turn = 0, 2**16, 0, -(2**16), 0, 0, 0, 0, 2**30  # clockwise
    struct.pack_into(">9i", data, data.find(b"tkhd") + 44, *quarter_turn)
    path.write_bytes(data)
    first = json.loads(predict(path).stdout)[0]
    np.testing.assert_allclose(first["box"], find(np.rot90(scene(), -1)).boxes[0], atol=1)


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mp4"])
def test_a_truncated_video_is_named_and_its_sound_frames_count(suffix):
    whole = film(Path(f"whole{suffix}"), 20)
    assert predict(whole).exit_code == 0
    Path(f"cut{suffix}").write_bytes(whole.read_bytes()[:-600])
    done = predict(f"cut{suffix}", whole, "--draw", "drawn")
    assert done.exit_code == 1 and f"Skipped cut{suffix}" in done.stderr
    names = [row["image"] for row in json.loads(done.stdout)]
    assert names.count(str(whole)) == 20
    assert len(names) > 20 or suffix == ".mp4"  # whose index is at its end


def test_a_seek_that_a_damaged_index_asks_for_does_not_raise():
    with _Stream(film(Path("clip.mp4")).open("rb", buffering=0)) as stream:
        assert stream.seek(-5) == -1


def test_frames_become_images_to_label():
    film(Path("clip.mp4"))
    for _ in range(2):
        assert predict("clip.mp4", "--every", 5, "--format", "yolo", "-o", "out").exit_code == 0
    labels = read_back(Path("out"))
    assert list(labels) == ["clip_000000.jpg", "clip_000005.jpg"]
    np.testing.assert_allclose(labels["clip_000000.jpg"][0][1], BOX, atol=1)


def test_only_a_few_frames_are_decoded_ahead(monkeypatch):
    decoded, convert = [], cv2.cvtColor
    monkeypatch.setenv("RCNN_CORES", "2")
    monkeypatch.setattr(cv2, "cvtColor", lambda *given: decoded.append(1) or convert(*given))
    files, log = [film(Path("clip.mp4"), 40)], running.Log(print)
    results = running.predict(files, Detecting(Path("model"), (), 40), 1, None, log)
    assert len(list(islice(results, 10))) == 10 <= len(decoded) <= 14
