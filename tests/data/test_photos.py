import io

import numpy as np
import pytest
from PIL import Image

from rcnn.pipeline.data.images import decode
from rcnn.pipeline.data.photos import LEAST_PIXELS, Photo
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.proposals.fractions import search
from rcnn.pipeline.proposals.modes import MODES


def encoded(size, box=(0, 0, 1, 1), orientation=1, kind="JPEG", mode="L"):
    """A white box on black."""
    image, exif, file = Image.new(mode, size), Image.Exif(), io.BytesIO()
    image.paste("white", box)
    exif[274] = orientation
    image.save(file, kind, exif=exif)
    return file.getvalue()


def bright_box(pixels):
    return np.array(Image.fromarray(pixels[..., 0] > 127).getbbox(), np.float32)


@pytest.mark.parametrize(
    ("size", "needed", "shape"),
    [
        ((4000, 3000), 504 * 378, (375, 500)),
        ((4000, 3000), 0, (375, 500)),
        ((4000, 3000), 700 * 525, (750, 1000)),
        ((4000, 3000), 3000 * 2250, (3000, 4000)),
        ((1921, 1081), 0, (541, 961)),
        ((640, 480), 0, (480, 640)),
        ((60_000, 3), 0, (3, 60_000)),
    ],
)
def test_a_jpeg_is_decoded_no_finer_than_needed(size, needed, shape):
    photo = Photo(encoded(size))
    assert (photo.size, photo.reduced(needed).pixels.shape) == (size, (*shape, 3))


def test_other_formats_and_arrays_keep_all_their_pixels():
    for content in encoded((1200, 900), kind="PNG"), np.zeros((900, 1200, 3), np.uint8):
        reduced = Photo(content).reduced()
        assert (reduced.pixels.shape, reduced.extent) == ((900, 1200, 3), (0, 0, 1200, 900))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_keep_their_place_whatever_the_turn_and_the_overhang(orientation):
    photo = Photo(data := encoded((2001, 1503), (400, 240, 1000, 720), orientation))
    reduced, full = photo.reduced(), decode(data, "x")
    assert (reduced.factor, photo.size) == (4, full.shape[1::-1])
    assert reduced.to_image(bright_box(reduced.pixels)).tolist() == bright_box(full).tolist()
    assert reduced.from_image(bright_box(full)).tolist() == bright_box(reduced.pixels).tolist()
    assert np.array_equal(photo.full(), full)


def test_selective_search_gives_fractions_of_the_true_size():
    photo = Photo(encoded((2001, 1503), (400, 240, 1000, 720), 3, mode="CMYK"))
    boxes = search(photo, "selective_search", "single", 50, 0)
    assert 0 <= boxes.min() <= boxes.max() <= 1 + 1e-6
    found = boxes * (photo.size * 2)
    assert np.abs(found - [1001, 783, 1601, 1263]).max(axis=1).min() < 24


def test_every_mode_shares_the_least_decoding():
    assert max(view.pixels for views in MODES.values() for view in views) <= LEAST_PIXELS


def test_a_lost_end_marker_changes_nothing_and_lost_pixels_are_an_error():
    data = encoded((1200, 900), (100, 100, 900, 800))
    assert np.array_equal(Photo(data[:-2]).reduced().pixels, Photo(data).reduced().pixels)
    with pytest.raises(InputError, match=r"cut\.jpg.*truncated"):
        Photo(data[: len(data) // 2], "cut.jpg").reduced()
