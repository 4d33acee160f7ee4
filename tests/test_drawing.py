import numpy as np
import pytest
from PIL import Image

from rcnn.pipeline.drawing import class_colour, contact_sheet, draw_boxes

BOX = np.array([[100.0, 80, 220, 150]])


def black(width=400, height=300):
    return np.zeros((height, width, 3), np.uint8)


def test_the_outline_lies_just_inside_the_box():
    image = black()
    picture = draw_boxes(image, BOX, [""])
    assert picture.getbbox() == (100, 80, 220, 150)
    assert picture.getpixel((160, 115)) == (0, 0, 0)
    assert not image.any()


def test_no_boxes_give_the_image():
    image = np.random.default_rng(0).integers(256, size=(300, 400, 3), dtype=np.uint8)
    np.testing.assert_array_equal(draw_boxes(image, np.zeros((0, 4)), [], np.zeros(0)), image)


def test_a_class_keeps_its_colour():
    assert class_colour("cat") == (10, 93, 191)
    assert class_colour("dog") != class_colour("cat")


def test_the_surest_box_is_on_top():
    picture = draw_boxes(black(), BOX.repeat(3, 0), ["dog", "cat", "owl"], np.array([-1, 0.9, 0.2]))
    assert picture.getpixel((219, 149)) == class_colour("cat")


def test_accented_letters_have_their_own_shapes():
    def ink(name):
        pixels = np.asarray(draw_boxes(black(), BOX, [name]))[:80]
        return (pixels == class_colour(name)).all(axis=2).tobytes()

    assert len({ink(name) for name in ("e", "é", "ě", "ę", "\N{SNOWMAN}", "\U0010fffd")}) == 6


def test_captions_grow_with_the_image():
    def caption_height(factor):
        picture = draw_boxes(black(400 * factor, 300 * factor), BOX * factor, ["cat"])
        return 80 * factor - picture.getbbox()[1]

    assert caption_height(5) > 3 * caption_height(1) > 30


def test_a_caption_stays_in_the_picture():
    picture = draw_boxes(black(), np.array([[395, 0, 400, 5]]), ["a long name"])
    left, _, _, bottom = picture.getbbox()
    assert left < 350
    assert bottom > 10


@pytest.mark.parametrize("size", [(1, 1), (7, 5), (2000, 3), (3, 2000)])
def test_odd_images_and_boxes(size):
    boxes = np.array([[0, 0, *size], [1, 1, 1, 1], [-50, -50, 1e9, 1e9], [9, 9, 2, 2]])
    picture = draw_boxes(black(*size), boxes, ["a", "b\nc", "d", "e"], np.ones(4))
    assert max(picture.size) >= 320
    assert picture.width * size[1] == picture.height * size[0]


@pytest.mark.parametrize("count", [0, 1, 2, 5, 12, 17])
def test_a_sheet_shows_every_picture_in_order(count):
    sizes = [(1600, 900), (300, 400), (500, 375), (20, 900)]
    pictures = [Image.new("RGB", sizes[i % 4], (10 * i, 0, 0)) for i in range(count)]
    sheet = contact_sheet(pictures)
    assert sheet.width <= 1500
    reds, first_pixels = np.unique(np.asarray(sheet)[..., 0], return_index=True)
    assert reds.tolist() == [*range(0, 10 * count, 10), 255]
    assert (np.diff(first_pixels[:-1]) > 0).all()
