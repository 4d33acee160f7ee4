"""Folders laid out as labelling tools and publishers leave them, extra files included."""

import pytest

from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.errors import InputError
from tests.data.writers import PETS, contents, picture, put, read, write


def apart(format, labels, images):
    write(format, labels, images=False)
    for name in PETS:
        picture(images / name)


def label_studio_yolo(folder):
    apart("yolo", folder / "labels", folder / "images")
    (folder / "labels" / "classes.txt").rename(folder / "classes.txt")
    put(folder / "notes.json", {"categories": [{"id": 0, "name": "cat"}], "info": {}})


def cvat_voc(folder):
    apart("voc", folder / "Annotations", folder / "JPEGImages")
    put(folder / "ImageSets/Main/default.txt", "a\nb\nc\n")
    put(folder / "ImageSets/Main/cat_default.txt", "a  1\nb -1\nc  1\n")
    put(folder / "labelmap.txt", "# label:color_rgb:parts:actions\ncat:1,2,3::\n")


def vott_voc(folder):
    apart("voc", folder / "Annotations", folder / "JPEGImages")
    put(folder / "ImageSets/Main/cat_train.txt", "a.jpg 1\nb.jpg -1")
    put(folder / "ImageSets/Main/dog_train.txt", "a.jpg 1\nb.jpg 1")
    put(folder / "ImageSets/Main/cat_val.txt", "c.jpg 1")


def darknet(folder):
    write("yolo", folder / "data/obj")
    (folder / "data/obj/classes.txt").rename(folder / "data/obj.names")
    settings = "classes = 2\ntrain = data/train.txt\nvalid = data/test.txt\nnames = data/obj.names"
    put(folder / "cfg/obj.data", settings)
    put(folder / "data/train.txt", "data/obj/a.jpg\ndata/obj/b.jpg\n")
    put(folder / "data/test.txt", "data/obj/c.jpg\n")


def ultralytics_after_a_run(folder):
    apart("yolo", folder / "labels/train", folder / "images/train")
    put(folder / "pets.yaml", "path: ../datasets/pets\ntrain: images/train\nnames: [cat, dog]")
    put(folder / "labels/train.cache", b"\x93NUMPY")
    put(folder / "LICENSE.txt", "Free to use.")
    put(folder / "runs/detect/train/args.yaml", "name: train\n")
    put(folder / "runs/detect/train/results.csv", "epoch,box,cls,dfl,map\n1,2,3,4,5\n")


def kaggle(folder):
    write("csv", folder / "train").rename(folder / "train.csv")
    picture(folder / "test/z.jpg")
    put(folder / "test.csv", "filename\nz.jpg\n")
    put(folder / "sample_submission.csv", "filename,prediction\n")


def open_images(folder):
    codes = {"cat": "/m/01yrx", "dog": "/m/0bt9lr"}
    rows = ["ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax"]
    for name, boxes in PETS.items():
        picture(folder / "train" / name)
        for label, x, y, u, v in boxes:
            rows.append(f"{name[0]},xclick,{codes[label]},1,{x / 80},{u / 80},{y / 50},{v / 50}")
    put(folder / "train-annotations-bbox.csv", "\n".join(rows))
    put(folder / "train-images-boxable-with-rotation.csv", "ImageID,Subset,URL,Author,Title\n")
    put(folder / "class-descriptions-boxable.csv", "/m/01yrx,cat\n/m/0bt9lr,dog\n/m/09ct,bee\n")


def voc_with_masks_by_split(folder):
    apart("voc", folder / "Annotations/train", folder / "JPEGImages")
    for name in "abc":
        picture(folder / f"masks/train/{name}.png")


@pytest.mark.parametrize(
    ("export", "splits"),
    [
        (label_studio_yolo, None),
        (cvat_voc, {"default": 3}),
        (vott_voc, {"train": 2, "val": 1}),
        (darknet, {"train": 2, "valid": 1}),
        (ultralytics_after_a_run, {"train": 3}),
        (kaggle, {"train": 3}),
        (open_images, {"train": 3}),
        (voc_with_masks_by_split, {"train": 3}),
    ],
)
def test_exports_read_with_no_settings(tmp_path, export, splits):
    export(tmp_path)
    assert len(load_dataset(tmp_path).images) == 3
    found = read(tmp_path)
    assert {name.split("/")[-1]: boxes for name, boxes in contents(found.labels).items()} == PETS
    assert splits in (None, found.splits)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("annotations.xml", '<annotations><image name="a.jpg"><box/></image></annotations>'),
        ("a.json", [{"image": "a.jpg", "annotations": []}]),
    ],
)
def test_other_formats_say_what_to_do(tmp_path, name, content):
    picture(tmp_path / "a.jpg")
    put(tmp_path / name, content)
    with pytest.raises(InputError, match="Export the labels"):
        load_dataset(tmp_path)
