"""What is particular to each format."""

import json

import pytest

from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.errors import InputError
from tests.data.writers import PETS, contents, edit, picture, problems, put, read, voc_box, write

BOX = voc_box(11, 6, 40, 30)
CAT = ("cat", 10, 5, 40, 30)


def boxes_of(path):
    return [box for boxes in contents(read(path).labels).values() for box in boxes]


def stops(path, message):
    with pytest.raises(InputError, match=message):
        load_dataset(path)


def one_file(folder, name, content):
    picture(folder / "a.jpg")
    put(folder / name, content)
    return folder


class TestVoc:
    @pytest.mark.parametrize(
        ("inside", "expected"),
        [
            (BOX, [CAT]),
            (voc_box(0, 0, 2, 2), [("cat", 0, 0, 2, 2)]),
            (voc_box(1, 2, 2, 3), [("cat", 0, 1, 2, 3)]),
            (voc_box(" 11,0 ", "6.0", "4e1", 30), [CAT]),
            ("<truncated>0.3</truncated><difficult>Unspecified</difficult>" + BOX, [CAT]),
            (f"<part><name>head</name>{voc_box(2, 2, 5, 5)}</part>{BOX}", [CAT]),
            ("<bndbox><ymax>30</ymax><XMax>40</XMax><ymin>6</ymin><xmin>11</xmin></bndbox>", [CAT]),
            (BOX + voc_box(1, 1, 9, 9), [CAT, ("cat", 0, 0, 9, 9)]),
        ],
    )
    def test_objects(self, tmp_path, inside, expected):
        text = f'<annotation xmlns="urn:x"><object>{inside}<name>cat</name></object></annotation>'
        found = read(one_file(tmp_path, "a.xml", text))
        assert contents(found.labels) == {"a.jpg": expected}
        assert not found.labels.objects["a.jpg"].difficult.any()
        assert len(problems(found, "several boxes in one object")) == len(expected) - 1

    def test_difficult(self, tmp_path):
        edit(write("voc", tmp_path), "</name>", "</name><difficult>1</difficult>")
        assert read(tmp_path).labels.objects["a.jpg"].difficult.tolist() == [True, False]

    def test_the_stem_pairs_first_then_the_filename(self, tmp_path):
        edit(write("voc", tmp_path), "a.jpg</filename>", "c.jpg</filename><path>b.jpg</path>")
        (tmp_path / "b.xml").rename(tmp_path / "renamed.xml")
        assert contents(read(tmp_path).labels) == PETS

    def test_sibling_folders_of_any_name(self, tmp_path):
        write("voc", tmp_path / "marks", images=False)
        for name in PETS:
            picture(tmp_path / "shots" / name)
            picture(tmp_path / "SegmentationClass" / name.replace("jpg", "png"))
        assert contents(read(tmp_path).labels) == {f"shots/{n}": b for n, b in PETS.items()}

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ('<?xml version="1.0" encoding="GB2312"?><annotation/>', "encoding GB2312"),
            ('<?xml version="1.0" encoding="nope"?><annotation/>', "encoding NOPE"),
            ('<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>', "entities"),
            ("<annotation>" + "<a>" * 9999 + "</a>" * 9999 + "</annotation>", "nested"),
            ("<annotation>\n<object>", "line 2: is not valid XML"),
            ("<annotation><object><name>cat</name></object></annotation>", "object 1: .*bndbox"),
            (f"<annotation><object>{BOX}</object></annotation>", "class name is missing"),
            (f"<annotation><all><object>{BOX}</object></all></annotation>", "directly under"),
        ],
        ids=lambda value: value[:20],
    )
    def test_refusals(self, tmp_path, text, message):
        stops(one_file(tmp_path, "a.xml", text), r"a\.xml.*" + message)


class TestCoco:
    def changed(self, folder, change):
        file = write("coco", folder)
        content = json.loads(file.read_text())
        change(content)
        return put(file, content)

    def test_ids_are_opaque(self, tmp_path):
        def change(content):
            content["images"][0]["id"] = "first"
            for annotation, id_ in zip(
                content["annotations"], ["first", "x", "1", 2.0], strict=True
            ):
                annotation["image_id"] = id_

        found = read(self.changed(tmp_path, change))
        assert contents(found.labels) == PETS | {"a.jpg": [CAT]}
        assert problems(found, "box without an image")[0].place == "annotation 2"

    def test_category_ids_may_differ_between_splits(self, tmp_path):
        write("coco", tmp_path / "train")
        write("coco", tmp_path / "valid", {"b.jpg": PETS["b.jpg"]})
        assert contents(load_dataset(tmp_path).test) == {"valid/b.jpg": PETS["b.jpg"]}

    def test_crowds_and_outlines(self, tmp_path):
        def change(content):
            content["annotations"][0] |= {"bbox": [], "segmentation": [[10, 5, 40, 9, 20, 30]]}
            content["annotations"][1]["iscrowd"] = 1

        labels = read(self.changed(tmp_path, change)).labels
        assert contents(labels) == PETS
        objects = labels.objects["a.jpg"]
        assert objects.crowd.tolist() == objects.difficult.tolist() == [False, True]

    def test_the_official_layout(self, tmp_path):
        for split in "train2017", "val2017":
            file = write("coco", tmp_path / split)
            put(tmp_path / "annotations" / f"captions_{split}.json", {"images": []})
            file = file.rename(tmp_path / "annotations" / f"instances_{split}.json")
        assert list(load_dataset(tmp_path, test="val").test.objects) == [
            f"val2017/{n}" for n in PETS
        ]
        assert list(read(file).images) == [f"val2017/{n}" for n in PETS]

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda c: c["annotations"][1].update(category_id=9), "annotation 2: .*category_id 9"),
            (lambda c: c["annotations"][1].update(bbox=[1, 2]), 'annotation 2: "bbox"'),
            (lambda c: c["images"][1].update(id=0), "id 0 is given to both"),
            (lambda c: c.pop("categories"), '"categories"'),
            (lambda c: c["images"].clear(), "not among the images' ids"),
        ],
    )
    def test_refusals(self, tmp_path, change, message):
        stops(self.changed(tmp_path, change), message)

    def test_runaway_nesting(self, tmp_path):
        stops(put(tmp_path / "x.json", '{"images": ' + "[" * 10**6), "nested too deeply")


class TestYolo:
    ROW = "0 0.3125 0.35 0.375 0.5"

    def tree(self, folder, settings):
        for split in "train", "valid":
            write("yolo", folder / split / "labels", images=False)
            (folder / split / "labels" / "classes.txt").unlink()
            for name in PETS:
                picture(folder / split / "images" / name, seed=list(f"{split}{name}".encode()))
        return put(folder / "data.yaml", settings)

    @pytest.mark.parametrize(
        "row",
        [
            "0 0.125 0.1 0.5 0.2 0.3 0.6",
            "0,0.3125,0.35,0.375,0.5",
            "0\t0,3125\t0,35\t0,375\t0,5 ",
            "0;0,3125;0,35;0,375;0,5",
            "0.0e+00 3.125e-01 .35 0.375 0.5",
        ],
    )
    def test_each_row_is_judged_alone(self, tmp_path, row):
        put(tmp_path / "classes.txt", "cat")
        assert boxes_of(one_file(tmp_path, "a.txt", f"{self.ROW}\n\n{row}")) == [CAT, CAT]

    def test_keypoints_are_not_a_polygon(self, tmp_path):
        put(tmp_path / "data.yaml", "train: .\nnames: [cat]\nkpt_shape: [2, 2]")
        assert boxes_of(one_file(tmp_path, "a.txt", self.ROW + " 0 0 1 1")) == [CAT]

    @pytest.mark.parametrize(
        ("classes", "row", "message"),
        [
            ("cat", "3 .5 .5 .1 .1", r"class index 3 is not in classes\.txt, which lists 1 class"),
            ("", "1 .5 .5 .1 .1", "class index 1 .* lists 0 classes"),
            ("cat", "0 .5 .5 .1 .1 .9", "expected 5 fields.*found 6"),
            ("cat", "-1 .5 .5 .1 .1", "expected a class index"),
            ("cat", "0 25 17 30 25", ".*fractions of the image"),
        ],
    )
    def test_refusals(self, tmp_path, classes, row, message):
        put(tmp_path / "classes.txt", classes)
        stops(one_file(tmp_path, "a.txt", f"{self.ROW}\n{row}"), rf"a\.txt, line 2: {message}")

    @pytest.mark.parametrize(
        ("name", "text", "classes"),
        [
            ("classes.txt", "1: dog\n0: cat", ["cat", "dog"]),
            ("classes.txt", "1:1\n1:2", ["1:1", "1:2"]),
            ("classes.csv", "id;name\n1;dog\n0;cat", ["cat", "dog"]),
            ("classes.csv", "dog,1.0,,\nbee,7,,\ncat,0,,", ["cat", "dog"]),
        ],
    )
    def test_numbered_class_lists(self, tmp_path, name, text, classes):
        write("yolo", tmp_path)
        (tmp_path / "classes.txt").unlink()
        put(tmp_path / name, text)
        assert read(tmp_path).labels.classes == classes

    @pytest.mark.parametrize(
        ("text", "message"),
        [("cat,1\ndog,2", "index 0 is not in"), ("cat,0\ndog,0", "index 0 is given to both")],
    )
    def test_a_lists_own_numbers_are_kept(self, tmp_path, text, message):
        put(tmp_path / "classes.csv", text)
        stops(one_file(tmp_path, "a.txt", self.ROW), message)

    def test_without_names_the_indices_serve(self, tmp_path):
        found = read(one_file(tmp_path, "a.txt", self.ROW))
        assert found.labels.classes == ["0"]
        assert problems(found, "classes without names")

    @pytest.mark.parametrize("prefix", ["", "../", "./", "Pets-1/", "/content/x/", "D:\\old\\"])
    def test_paths_resolve_beside_the_yaml(self, tmp_path, prefix):
        self.tree(tmp_path, "")  # another data set, one level up
        (tmp_path / "data.yaml").unlink()
        text = f"train: {prefix}train/images\nval: {prefix}valid/images\nnames: [no, 010]"
        for data in self.tree(tmp_path / "set", text), tmp_path / "set":
            dataset = load_dataset(data)
            assert (dataset.root, dataset.train.classes) == (tmp_path / "set", ["no", "010"])
            assert list(dataset.test.objects) == [f"valid/images/{name}" for name in PETS]

    def test_a_listed_image_without_a_file_is_background(self, tmp_path):
        self.tree(tmp_path, "train: train/images\nval: valid/images\nnames: {0: cat, 1: dog}")
        (tmp_path / "train" / "labels" / "b.txt").unlink()
        assert contents(load_dataset(tmp_path).train)["train/images/b.jpg"] == []

    def test_val_that_repeats_train_is_held_out_instead(self, tmp_path):
        self.tree(tmp_path, "train: train/images\nval: train/images\ntest: gone\nnames: [a, b]")
        dataset = load_dataset(tmp_path)
        assert dataset.test.objects
        assert len(dataset.images) == 3

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("train: ../x/gone\nnames: [a]", r"tried .*x/gone, .*/gone"),
            ("train: train/images\nnames: [[a]]", "names must be"),
            ("train: [\nnames: a: b", "line 2: is not valid YAML"),
            ("names: " + "[" * 5000, "not valid YAML"),
        ],
        ids=lambda value: value[:20],
    )
    def test_bad_settings(self, tmp_path, text, message):
        stops(self.tree(tmp_path, text), message)


class TestLabelMe:
    @pytest.mark.parametrize("name", ["..\\old\\images\\a.jpg", "C:\\x\\A.JPG", "gone.jpg", None])
    def test_image_path(self, tmp_path, name):
        file = write("labelme", tmp_path)
        edit(file, '"a.jpg"', json.dumps(name))
        if name and "\\" in name:
            file.rename(tmp_path / "renamed.json")
        assert contents(read(tmp_path).labels) == PETS

    def test_shapes(self, tmp_path):
        shapes = [
            {"points": [[10, 5], [20, 5], [20, 9]], "group_id": 0},
            {"points": [[30, 20], [33, 24]], "shape_type": "circle"},
            {"points": [[30, 9], [40, 9], [35, 30]], "shape_type": "polygon", "group_id": 0},
            {"points": [[1, 1], [9, 9]], "shape_type": "line"},
        ]
        one_file(tmp_path, "a.json", {"shapes": [s | {"label": "cat"} for s in shapes]})
        assert boxes_of(tmp_path) == [CAT, ("cat", 25, 15, 35, 25)]
        assert problems(read(tmp_path), "shape without an area")[0].place == "shape 4"


class TestCsv:
    HEADER = "filename,class,xmin,ymin,xmax,ymax\n"

    @pytest.mark.parametrize(
        "text",
        [
            "a.jpg,10,5,40,30,cat",
            "a.jpg,,,,,\n/old/place/a.jpg;10;5;40;30;cat".replace(";", ","),
            "a.jpg,80,50,cat,10,5,40,30",
            "My boxes,,,,,\na.jpg,1.0E+01,5,40,30,cat",
            '"image","xmin","ymin","xmax","ymax","label"\n"a.jpg",10.0,5.0,40.0,30.0,"cat"',
            "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,cat,0.125,0.5,0.1,0.6,0",
            "My boxes\n\nY Max;X_Max;Y-Min;XMIN;Label;File Name;\n;;;;;;\n30;40,0;5;10;cat;a.jpg;",
            "sep=\t\n,Image\tx1\ty1\tx2\ty2\tClass\n a.jpg \t10\t5\t40\t30\t cat",
            "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,30,25,cat,10,5,40,30",
            HEADER + "# checked\na.jpg,cat,10,5,40,30\n" + HEADER,
            HEADER.replace(",", ";") + "a.jpg;cat;10,000;5,000;40,0;30,000",
        ],
    )
    def test_columns_and_spellings(self, tmp_path, text):
        assert boxes_of(one_file(tmp_path, "x.csv", text)) == [CAT]

    @pytest.mark.parametrize("name", ["x.csv", "trainval.csv"])
    def test_a_column_of_splits(self, tmp_path, name):
        rows = "split," + self.HEADER + "TRAIN,a.jpg,cat,10,5,40,30\nTest,b.jpg,cat,1,1,9,9"
        picture(one_file(tmp_path, name, rows) / "b.jpg")
        dataset = load_dataset(tmp_path)
        assert (dataset.choice.test, list(dataset.test.objects)) == (["test"], ["b.jpg"])

    def test_retinanet_classes(self, tmp_path):
        write("csv", tmp_path)
        put(tmp_path / "classes.csv", "cat,1\ndog,0\n")
        assert read(tmp_path).labels.classes == ["dog", "cat"]

    def test_a_split_with_a_bad_header_does_not_vanish(self, tmp_path):
        write("csv", tmp_path).rename(tmp_path / "train.csv")
        put(tmp_path / "test.csv", "filename,class,x,y,w,h\nb.jpg,cat,1,2,3,4")
        stops(tmp_path, r"test\.csv, line 1: has no column for xmin")

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("filename,class,x,y,w,h\na.jpg,cat,1,2,3,4", "line 1: has no column for xmin, ymin"),
            ("Datei,x,y,Breite,Höhe,Art\na.jpg,1,2,30,40,cat", "line 1: has no column for"),
            (HEADER + "\na.jpg,cat,1,2,three,4", "line 3: .*'three'"),
            (HEADER + "a.jpg,cat,1,5,2,5,30,40", "line 2: over 6 cells"),
            (HEADER + "a.jpg,cat,1,2,30", "line 2: .*found nothing"),
            (HEADER + ",cat,1,2,30,40", "line 2: the image's name is missing"),
            (HEADER + 'a.jpg,cat,1,2,"1,030",40', "line 2: '1,030' may mean thousands"),
            (HEADER.replace(",", ";") + "a.jpg;cat;1;2;1.030;40", "'1.030' may mean thousands"),
            (HEADER + 'a.jpg,"cat,1,2,3,4\na.jpg,cat,1,2,3,4', "line 2: .*quotation mark"),
        ],
    )
    def test_refusals(self, tmp_path, text, message):
        stops(one_file(tmp_path, "x.csv", text), message)
