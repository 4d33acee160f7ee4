"""Each kind of fault, in every format where it can occur."""

import math

import numpy as np
import pytest
from PIL import Image

from rcnn.pipeline.data import reading
from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.errors import InputError
from tests.data.writers import FORMATS, PETS, contents, edit, picture, problems, put, read, write

every_format = pytest.mark.parametrize("format", FORMATS)
with_sizes = pytest.mark.parametrize("format", ["voc", "coco", "labelme", "csv"])
without_class_list = pytest.mark.parametrize("format", ["voc", "labelme", "csv"])


def with_box(*box):
    return PETS | {"a.jpg": [*PETS["a.jpg"], box]}


@every_format
def test_clean_labels_have_no_problem_and_are_left_untouched(tmp_path, format):
    labels = with_box("cat", 0, 0, 80, 50) | {"d.jpg": [("dog", 1.25, 2.5, 30.75, 40.5)]}
    write(format, tmp_path, labels)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    found = read(tmp_path)
    assert (found.dataset.format, contents(found.labels)) == (format, labels)
    assert not [p for p in found.dataset.problems if p.file]
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}


@every_format
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_nan_and_infinity_stop_or_are_skipped(tmp_path, format, value):
    file = write(format, tmp_path, with_box("cat", 1, 2, value, 9))
    with pytest.raises(InputError, match=rf"{file.name}, \w+ [34]: .*finite number"):
        load_dataset(tmp_path)
    assert list(read(tmp_path, on_error="skip").images) == ["b.jpg", "c.jpg"]


@every_format
def test_swapped_corners_are_reordered(tmp_path, format):
    write(format, tmp_path, with_box("cat", 30, 20, 10, 5))
    found = read(tmp_path)
    expected = (9, 4, 30, 20) if format == "voc" else (10, 5, 30, 20)
    assert contents(found.labels) == with_box("cat", *expected)
    assert len(problems(found, "corners reordered")) == (format != "labelme")


@pytest.mark.parametrize("format", ["voc", "csv"])
def test_sizes_in_place_of_corners_stop(tmp_path, format):
    write(format, tmp_path, {f"{i}.jpg": [("cat", 40, 30, 10, 12 + i)] for i in range(4)})
    with pytest.raises(InputError, match=r"4 of 4 boxes.*x, y, w, h"):
        load_dataset(tmp_path, on_error="skip")


def test_corners_in_place_of_sizes_stop(tmp_path):
    write("coco", tmp_path, {"a.jpg": [("cat", x, 20, 2 * x + 20, 60) for x in range(30, 36)]})
    with pytest.raises(InputError, match="x1, y1, x2, y2"):
        load_dataset(tmp_path)


@with_sizes
def test_fractions_in_place_of_pixels_stop(tmp_path, format):
    write(format, tmp_path, {"a.jpg": [("cat", -0.1, 0.2, 0.5, 0.6)]})
    with pytest.raises(InputError, match="not fractions"):
        load_dataset(tmp_path)


@every_format
@pytest.mark.parametrize(
    ("box", "kind", "left"),
    [
        ((-5, -3, 90, 30), "box clipped", [("cat", 0, 0, 80, 30)]),
        ((85, 10, 95, 20), "outside box dropped", []),
        ((80, 10, 95, 20), "outside box dropped", []),
        ((10, 10, 10, 20), "empty box dropped", []),
    ],
)
def test_boxes_are_clipped_or_dropped_by_name(tmp_path, format, box, kind, left):
    file = write(format, tmp_path, with_box("cat", *box))
    found = read(tmp_path)
    assert contents(found.labels)["a.jpg"] == PETS["a.jpg"] + left
    [problem] = problems(found, kind)
    assert (problem.file, problem.place[-1]) == (file.name, "4" if format == "csv" else "3")


@with_sizes
@pytest.mark.parametrize("size", [(0, 0), ("", ""), (80, 0), (1, 1)])
def test_an_absent_size_is_taken_from_the_image(tmp_path, format, size):
    write(format, tmp_path)
    write(format, tmp_path, size=size, images=False)
    assert contents(read(tmp_path).labels) == PETS


@with_sizes
def test_labels_at_another_scale_are_rescaled(tmp_path, format):
    write(format, tmp_path)
    picture(tmp_path / "b.jpg", (160, 100))
    found = read(tmp_path)
    assert contents(found.labels)["b.jpg"] == [("dog", 8, 12, 48, 72)]
    assert len(problems(found, "boxes rescaled")) == 1


@with_sizes
def test_another_shape_stops_with_both_sizes(tmp_path, format):
    write(format, tmp_path)
    picture(tmp_path / "b.jpg", (50, 80))
    with pytest.raises(InputError, match=r"80 x 50, but b\.jpg is 50 x 80"):
        load_dataset(tmp_path)


@with_sizes
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_raw_pixels_turn_with_the_image(tmp_path, format, orientation):
    write(format, tmp_path, {"a.png": [("cat", 10, 5, 40, 20)]})
    image, exif = Image.new("L", (80, 50)), Image.Exif()
    image.paste(255, (10, 5, 40, 20))
    exif[0x0112] = orientation
    image.save(tmp_path / "a.png", exif=exif)
    upright = Image.fromarray(read_image(tmp_path / "a.png")).getbbox()
    assert contents(read(tmp_path).labels) == {"a.png": [("cat", *upright)]}

    write(format, tmp_path, {"a.png": [("cat", *upright)]}, size=(50, 80), images=False)
    assert contents(read(tmp_path).labels) == {"a.png": [("cat", *upright)]}


@every_format
def test_orphans_are_reported_both_ways(tmp_path, format):
    write(format, tmp_path)
    (tmp_path / "b.jpg").rename(tmp_path / "z.jpg")
    found = read(tmp_path)
    assert list(found.images) == ["a.jpg", "c.jpg"]
    assert "'b" in problems(found, "labels without an image")[0].message
    assert problems(found, "image without labels")[0].file == "z.jpg"


@every_format
def test_a_folder_that_no_labels_mention_is_counted(tmp_path, format):
    write(format, tmp_path)
    picture(tmp_path / "batch2" / "z.jpg")
    [problem] = problems(read(tmp_path), "folder without labels")
    assert str(problem) == "batch2: no labels mention its 1 image."


@every_format
def test_a_missing_image_is_not_replaced_by_another_folders(tmp_path, format):
    labels = {"clip1/a.jpg": PETS["a.jpg"], "clip2/a.jpg": PETS["c.jpg"]}
    write(format, tmp_path / "labels", labels | {"clip2/b.jpg": PETS["b.jpg"]}, images=False)
    for name in *labels, "clip1/b.jpg":
        picture(tmp_path / "frames" / name)
    found = read(tmp_path)
    assert contents(found.labels) == {f"frames/{name}": boxes for name, boxes in labels.items()}
    assert len(problems(found, "labels without an image")) == 1


@pytest.mark.parametrize("format", ["voc", "labelme"])
def test_an_unreadable_label_file_is_one_problem(tmp_path, format):
    file = put(write(format, tmp_path), "")
    assert [p.file for p in read(tmp_path).dataset.problems] == [file.name]


@pytest.mark.parametrize("format", ["coco", "csv"])
def test_an_emptied_split_does_not_vanish(tmp_path, format):
    write(format, tmp_path / "train")
    file = put(write(format, tmp_path / "test"), "")
    with pytest.raises(InputError, match=f"test/{file.name}"):
        load_dataset(tmp_path)


@every_format
def test_no_images_is_an_error(tmp_path, format):
    write(format, tmp_path / "a" / "b" / "c", images=False)
    for on_error in "stop", "skip":
        with pytest.raises(InputError, match="images not found"):
            load_dataset(tmp_path / "a" / "b" / "c", on_error=on_error)


@every_format
def test_an_image_without_objects_is_background(tmp_path, format):
    write(format, tmp_path, PETS | {"d.jpg": []})
    boxes = read(tmp_path).labels.objects["d.jpg"].boxes
    assert (boxes.shape, boxes.dtype) == ((0, 4), np.float32)


@every_format
def test_unreadable_images_are_all_named_or_skipped(tmp_path, format):
    write(format, tmp_path)
    put(tmp_path / "b.jpg", (tmp_path / "b.jpg").read_bytes()[:1500])
    put(tmp_path / "c.jpg", "")
    with pytest.raises(InputError, match=r"(?s)dataset\.on_error.*b\.jpg.*c\.jpg"):
        load_dataset(tmp_path)
    dataset = load_dataset(tmp_path, on_error="skip")
    assert [record.name for record in dataset.images] == ["a.jpg"]
    assert "skipped: unreadable image (2)" in dataset.summary()


@every_format
def test_odd_file_names(tmp_path, format):
    names = ["A.JPG", "b.bmp", "c.v1.2.jpg", "d.jpg.png", "my photo 1.jpeg", "été 猫.png"]
    names += ["license_plate.jpg", "test.jpg"]
    labels = dict.fromkeys(names, PETS["a.jpg"])
    write(format, tmp_path, labels)
    assert contents(read(tmp_path).labels) == labels


@every_format
def test_an_image_may_differ_from_its_name_in_case_or_extension(tmp_path, format):
    write(format, tmp_path)
    (tmp_path / "a.jpg").rename(tmp_path / "A.PNG")
    assert contents(read(tmp_path).labels)["A.PNG"] == PETS["a.jpg"]


@every_format
def test_two_images_that_share_a_stem(tmp_path, format):
    write(format, tmp_path)
    picture(tmp_path / "a.png")
    found = read(tmp_path)
    if format == "yolo":
        assert "a.jpg, a.png" in problems(found, "ambiguous image")[0].message
    else:  # the labels say which one they mean
        assert contents(found.labels) == PETS
        assert problems(found, "image without labels")[0].file == "a.png"


@without_class_list
def test_letter_case_and_spaces_make_no_new_class(tmp_path, format):
    boxes = [(name, 1, 2, 30, 40) for name in ("Cat", " cat ", "Cat", "CAT", "bee", "bee\u200b")]
    write(format, tmp_path, {"a.jpg": boxes})
    found = read(tmp_path)
    assert found.dataset.train.classes == ["Cat", "bee"]
    assert len(problems(found, "class names merged")) == 2


@every_format
def test_a_declared_list_keeps_its_order_and_its_distinctions(tmp_path, format):
    file = write(format, tmp_path, {"a.jpg": [("A", 1, 2, 30, 40), ("a", 5, 6, 30, 40)]})
    if format == "coco":
        edit(file, '"categories": [', '"categories": [{"id": 3, "name": "a"},')
    else:
        put(tmp_path / "classes.txt", "a\nA\nunused\n")
    assert load_dataset(tmp_path).train.classes == ["a", "A"]


@without_class_list
def test_a_label_outside_the_list_is_named(tmp_path, format):
    file = write(format, tmp_path, with_box(";", 1, 2, 30, 40))
    put(tmp_path / "classes.txt", "Dog\nCat\n")
    with pytest.raises(InputError, match=rf"{file.name}, \w+ \d: ';' is not .* classes\.txt"):
        load_dataset(tmp_path)
    assert read(tmp_path, on_error="skip").labels.classes == ["Dog", "Cat"]


@pytest.mark.parametrize("format", ["voc", "yolo", "labelme", "csv"])
def test_an_unreadable_class_list_is_one_error_under_its_own_name(tmp_path, format):
    write(format, tmp_path)
    put(tmp_path / "classes.txt", b"\0\0\0")
    found = read(tmp_path, on_error="skip").dataset.problems
    assert [problem.file for problem in found if problem.level == "error"] == ["classes.txt"]


@every_format
def test_crowded_images_and_many_classes_are_allowed(tmp_path, format):
    boxes = [(f"class {i % 1000}", i % 70, 1, 75, 9) for i in range(5000)]
    write(format, tmp_path, {"a.jpg": boxes})
    train = load_dataset(tmp_path).train
    assert (len(train.classes), len(train.objects["a.jpg"])) == (1000, 5000)


@every_format
def test_too_many_boxes_in_one_image(tmp_path, monkeypatch, format):
    file = write(format, tmp_path)
    monkeypatch.setattr("rcnn.pipeline.data.raw.MAX_BOXES_PER_IMAGE", 1)
    with pytest.raises(InputError, match=rf"{file.name}, \w+ \d: .* the limit; tile it"):
        load_dataset(tmp_path)


@every_format
@pytest.mark.parametrize("limit", ["MAX_BOXES", "MAX_CLASSES"])
def test_limits_refuse_before_any_decoding(tmp_path, monkeypatch, format, limit):
    write(format, tmp_path, {"a.jpg": PETS["a.jpg"]})
    monkeypatch.setattr(reading, limit, 1)
    monkeypatch.setattr(reading, "decode_images", lambda files: [1 / 0 for _ in files])
    with pytest.raises(InputError, match="the limit"):
        load_dataset(tmp_path)


def test_several_formats_or_none_say_what_was_found(tmp_path):
    picture(tmp_path / "a.jpg")
    put(tmp_path / "labels.zip", "")
    with pytest.raises(InputError, match=r"found 1 image, 1 \.zip file\. Unpack"):
        load_dataset(tmp_path)
    write("voc", tmp_path)
    table = write("csv", tmp_path)
    with pytest.raises(InputError, match=r"(?s)voc: a\.xml.*csv: boxes\.csv.*data\.format"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, format="voc").format == "voc"
    assert load_dataset(table).format == "csv"


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ({"format": "tfrecord"}, "data.format"),
        ({"format": "coco"}, "data.format"),
        ({"on_error": "ignore"}, "dataset.on_error"),
        ({"test_share": 1}, "dataset.test_share"),
        ({"train": "trian"}, "data.train"),
        ({"test": "test"}, "data.test"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, setting, key):
    write("voc", tmp_path)
    with pytest.raises(InputError, match=key):
        load_dataset(tmp_path, **setting)
