import shutil

import pytest

from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.records import read_record
from rcnn.pipeline.errors import InputError
from tests.data.writers import FORMATS, PETS, contents, picture, problems, put, read, write

every_format = pytest.mark.parametrize("format", FORMATS)


def cats(numbers):
    return {f"{n}.png": [("cat", 1, 2, 30, 40)] for n in numbers}


def voc_tree(folder, **lists):
    labels = cats(range(6))
    write("voc", folder / "Annotations", labels, images=False)
    for name in labels:
        picture(folder / "JPEGImages" / name)
    for name, members in lists.items():
        put(folder / "ImageSets" / "Main" / f"{name}.txt", "\n".join(members))
    return folder


def stems(split):
    return "".join(name[-5] for name in split.objects)


@pytest.mark.parametrize(
    ("lists", "settings", "train", "test"),
    [
        ({"train": "012", "val": "3", "trainval": "0123", "test": "45"}, {}, "0123", "45"),
        ({"train": "012", "val": "3", "trainval": "0123"}, {}, "012", "3"),
        ({"train": "012", "val": "3", "trainval": "0123", "test": ""}, {}, "012", "3"),
        ({"train": "012", "valid": "3", "test": "45"}, {}, "0123", "45"),
        ({"train": "01", "val": "3", "trainval": "013", "test": "4"}, {"test": "val"}, "01", "3"),
        ({"train": "01", "val": "3", "test": "4"}, {"train": "Train"}, "01", "4"),
        ({"train": "01", "mini_train": "0", "val": "3"}, {}, "01", "3"),
        ({"a": "01", "b": "12", "c": "3"}, {"train": "a + b", "test": "c"}, "012", "3"),
        ({"train": "01", "val": "3", "cat_val": ["3  1", "0 -1"]}, {}, "01", "3"),
    ],
)
def test_the_data_sets_own_splits(tmp_path, lists, settings, train, test):
    dataset = load_dataset(voc_tree(tmp_path, **lists), **settings)
    assert (stems(dataset.train), stems(dataset.test)) == (train, test)
    assert len(dataset.images) == len(train + test)
    assert f"Test on {dataset.choice.test[0]}: {len(test)} image" in dataset.summary()


def test_unclear_or_useless_choices_stop(tmp_path):
    voc_tree(tmp_path, a="01", b="1")
    for settings, message in [
        ({}, r"Set data\.train and data\.test"),
        ({"train": "a", "test": "a"}, "must differ"),
        ({"train": "a", "test": "b"}, "not also in data.train"),
        ({"train": "c"}, "no split 'c'.* a, b"),
    ]:
        with pytest.raises(InputError, match=message):
            load_dataset(tmp_path, **settings)


def test_faults_in_unused_splits_stop_nothing(tmp_path):
    voc_tree(tmp_path, train="01", val="2", extra="34")
    put(tmp_path / "JPEGImages" / "3.png", "")
    put(tmp_path / "Annotations" / "4.xml", "<")
    assert [p.kind for p in load_dataset(tmp_path).problems] == ["labels not used"]
    found = read(tmp_path).dataset.problems
    assert [(p.level, p.file) for p in found if p.file] == [
        ("warning", "Annotations/4.xml"),
        ("warning", "JPEGImages/3.png"),
    ]


@every_format
def test_folders_are_splits_and_names_may_repeat(tmp_path, format):
    write(format, tmp_path / "Train")
    write(format, tmp_path / "test", {"a.jpg": PETS["b.jpg"], "b.jpg": PETS["c.jpg"]})
    (tmp_path / "Train" / "b.jpg").unlink()  # its labels must not go to test/b.jpg
    dataset = load_dataset(tmp_path)
    assert contents(dataset.train) == {f"Train/{n}": PETS[n] for n in ("a.jpg", "c.jpg")}
    assert contents(dataset.test) == {"test/a.jpg": PETS["b.jpg"], "test/b.jpg": PETS["c.jpg"]}


def test_a_folder_of_trains_is_not_a_split(tmp_path):
    write("voc", tmp_path / "bus")
    write("voc", tmp_path / "train")
    assert len(load_dataset(tmp_path).images) == 6


@every_format
def test_a_copy_of_a_training_image_is_not_scored(tmp_path, format):
    write(format, tmp_path / "train")
    write(format, tmp_path / "val")
    shutil.copy(tmp_path / "train" / "a.jpg", tmp_path / "val" / "c.jpg")
    found = read(tmp_path)
    assert list(found.dataset.test.objects) == ["val/a.jpg", "val/b.jpg"]
    assert "train/a.jpg" in problems(found, "image in both splits")[0].message


@every_format
def test_nothing_of_the_test_split_reaches_training(tmp_path, format):
    write(format, tmp_path / "train")
    write(format, tmp_path / "test")
    before = load_dataset(tmp_path).train
    shutil.rmtree(tmp_path / "test")
    write(format, tmp_path / "test", {"z.png": [(n, 1, 2, 9, 9) for n in ["ant", *["DOG"] * 9]]})
    after = load_dataset(tmp_path)
    assert (after.train.classes, contents(after.train)) == (before.classes, contents(before))
    assert after.test.classes == ["cat", "dog", "ant"]
    assert after.test.objects["test/z.png"].labels.tolist() == [2] + [1] * 9


def test_a_test_split_kept_elsewhere_renames_no_training_image(tmp_path):
    write("yolo", tmp_path / "set" / "train")
    write("yolo", tmp_path / "other")
    put(tmp_path / "set" / "data.yaml", f"train: train\nval: {tmp_path}/other\nnames: [cat, dog]")
    dataset = load_dataset(tmp_path / "set")
    assert list(dataset.train.objects) == [f"train/{name}" for name in PETS]
    assert list(dataset.test.objects) == [f"../other/{name}" for name in PETS]
    assert dataset.sources == [tmp_path / "other", tmp_path / "set"]
    assert read_record(tmp_path / "set", dataset.images[0]).shape == (50, 80, 3)


def test_held_out_images_stay_put(tmp_path):
    write("csv", tmp_path / "set", cats(range(60)))
    first = load_dataset(tmp_path / "set")
    assert 5 <= len(first.test.objects) <= 20
    assert load_dataset(tmp_path / "set", seed=1).test.objects.keys() != first.test.objects.keys()
    assert len(load_dataset(tmp_path / "set", test_share=0.6).test.objects) > 25

    held = next(iter(first.test.objects))
    write("csv", tmp_path / "set", cats(range(90)) | cats(["copy"]))
    shutil.copy(tmp_path / "set" / held, tmp_path / "set" / "copy.png")
    second = load_dataset(tmp_path / "set")
    assert first.train.objects.keys() <= second.train.objects.keys()
    assert first.test.objects.keys() | {"copy.png"} <= second.test.objects.keys()


@pytest.mark.parametrize("seed", range(4))
def test_rare_classes_reach_training(tmp_path, seed):
    rare = {f"r{n}.png": [(f"rare{n}", 1, 2, 30, 40)] for n in range(8)}
    write("csv", tmp_path, cats(range(4)) | rare)
    dataset = load_dataset(tmp_path, seed=seed, test_share=0.5)
    assert len(dataset.train.classes) == 9
    assert dataset.test.objects


def test_a_test_split_without_objects_is_announced(tmp_path):
    write("voc", tmp_path / "train")
    write("voc", tmp_path / "test", {"a.jpg": []})
    assert "warning: nothing to score" in load_dataset(tmp_path).summary()


def test_two_versions_of_the_labels_stop(tmp_path):
    write("coco", tmp_path).rename(tmp_path / "old.json")
    write("coco", tmp_path, PETS | {"b.jpg": []})
    with pytest.raises(InputError, match=r"b\.jpg has other labels in labels\.json"):
        load_dataset(tmp_path)


def test_a_linked_folder_is_a_source_of_its_own(tmp_path):
    data = voc_tree(tmp_path / "data", train="01", val="2")
    assert load_dataset(data).sources == [data]
    (data / "JPEGImages").rename(tmp_path / "disk")
    (data / "JPEGImages").symlink_to(tmp_path / "disk")
    assert load_dataset(data).sources == [data, data / "JPEGImages"]


def test_a_project_inside_the_data_is_not_data(tmp_path):
    write("voc", tmp_path)
    write("coco", tmp_path / "project" / "results")
    put(tmp_path / "project" / "dvc.yaml", "")
    assert len(load_dataset(tmp_path).images) == 3
