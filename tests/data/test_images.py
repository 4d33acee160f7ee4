import base64
import io
import json
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from rcnn.pipeline.data import checks
from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.images import find_images, measure, read_image
from rcnn.pipeline.data.records import load_records, read_record, save_records
from rcnn.pipeline.data.sample import write_sample
from rcnn.pipeline.errors import InputError
from tests.data.writers import picture, put, write


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "1"])
def test_colour_modes_become_rgb(tmp_path, mode):
    source = Image.new("RGB", (6, 4), (255, 0, 0)).convert(mode, dither=Image.Dither.NONE)
    source.save(tmp_path / "x.tif")
    image = read_image(tmp_path / "x.tif")
    assert (image.shape, image.dtype) == ((4, 6, 3), np.uint8)
    assert image[0, 0].tolist() == {"L": [76] * 3, "LA": [76] * 3, "1": [0] * 3}.get(
        mode, [255, 0, 0]
    )


def test_transparent_parts_are_white(tmp_path):
    Image.new("RGBA", (2, 1), (0, 0, 0, 0)).save(tmp_path / "x.png")
    assert read_image(tmp_path / "x.png").min() == 255


@pytest.mark.parametrize("top", [255, 4095, 65535])
def test_deep_grey_is_scaled_not_clamped(tmp_path, top):
    Image.fromarray(np.array([[0, top // 5, top]], np.uint16)).save(tmp_path / "x.png")
    assert read_image(tmp_path / "x.png")[0, :, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = picture(tmp_path / f"x.{suffix}", (24, 16), exif=exif)
    image = read_image(file)
    assert np.array_equal(image, ImageOps.exif_transpose(Image.open(io.BytesIO(file.read_bytes()))))
    assert image.shape[:2] == ((24, 16) if orientation > 4 else (16, 24))
    assert measure(file.read_bytes(), "x") == (image.shape[1], image.shape[0], orientation)


def test_content_decides_and_any_name_opens(tmp_path):
    file = picture(tmp_path / "données 猫" / "x.jpg", format="PNG")
    assert read_image(file).shape == (50, 80, 3)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(tmp_path, progressive):
    file = picture(tmp_path / "x.jpg", progressive=progressive)
    whole, data = read_image(file), file.read_bytes()
    assert np.array_equal(read_image(put(file, data[:-2])), whole)
    assert measure(data[:-2], "x") == (80, 50, 1)
    for length in len(data) // 2, len(data) - 40:
        with pytest.raises(InputError, match=r"x\.jpg: is damaged"):
            read_image(put(file, data[:length]))
        with pytest.raises(InputError, match="damaged"):
            measure(data[:length], "x")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_100_megapixels_are_allowed_and_a_bomb_is_not(tmp_path):
    file = tmp_path / "x.png"
    Image.new("1", (12000, 8400)).save(file)
    data = file.read_bytes()
    assert measure(data, "x") == (12000, 8400, 1)
    for side in 17000, 60000:
        header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        put(file, data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
        with pytest.raises(InputError, match="250 megapixels"):
            read_image(file)


def test_find_images(tmp_path):
    wanted = [picture(tmp_path / name) for name in ("a.JPG", "b.bmp", "sub/c.d.png")]
    put(tmp_path / "._a.JPG", "litter")
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    odd = put(tmp_path / "notes" / "x.bin", "")
    assert find_images([odd, tmp_path]) == [odd, *wanted]
    with pytest.raises(InputError, match="holds no images"):
        find_images([odd.parent])
    with pytest.raises(InputError, match="no such file"):
        find_images([tmp_path / "absent"])


def test_records_follow_the_data_and_notice_a_change(tmp_path):
    for name in "abc":
        picture(tmp_path / "old" / "images" / f"{name}.jpg")
    data = write("coco", tmp_path / "old" / "annotations", images=False)
    dataset = load_dataset(data)
    assert dataset.root == tmp_path / "old"
    assert dataset.sources == [data, tmp_path / "old" / "images"]
    save_records(tmp_path / "records.json", reversed(dataset.images))
    assert str(tmp_path) not in (tmp_path / "records.json").read_text()
    records = load_records(tmp_path / "records.json")
    assert [record.name for record in records] == [f"images/{name}.jpg" for name in "abc"]

    moved = shutil.move(tmp_path / "old", tmp_path / "new") / "annotations" / data.name
    assert read_record(moved, records[0]).shape == (50, 80, 3)
    picture(tmp_path / "new" / "images" / "a.jpg", seed=1)
    with pytest.raises(InputError, match=r"a\.jpg: has changed"):
        read_record(moved, records[0])


def test_labelme_image_on_disk_wins_over_the_embedded_one(tmp_path):
    file = write("labelme", tmp_path)
    other = picture(tmp_path / ".other.png")
    embedded = base64.b64encode(other.read_bytes()).decode()
    put(file, json.loads(file.read_text()) | {"imageData": embedded})
    for expected in tmp_path / "a.jpg", other:
        record = load_dataset(tmp_path).images[0]
        assert np.array_equal(read_record(tmp_path, record), read_image(expected))
        expected.unlink()


def test_images_known_to_be_sound_are_not_decoded_again(tmp_path, monkeypatch):
    write_sample(tmp_path / "set", train=3, test=1)
    first, decoded = load_dataset(tmp_path / "set"), []
    monkeypatch.setattr(checks, "measure", lambda *given: decoded.append(1) or measure(*given))
    assert load_dataset(tmp_path / "set", sound=first.headers).images == first.images
    assert not decoded
    file = tmp_path / "set" / first.images[0].name
    file.write_bytes(file.read_bytes()[:2000])
    with pytest.raises(InputError, match="truncated"):
        load_dataset(tmp_path / "set", sound=first.headers)
