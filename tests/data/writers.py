"""Small data sets, written in each format by code that shares nothing with the readers."""

import csv
import io
import json
import zlib
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.data.survey import survey

FORMATS = ["voc", "coco", "yolo", "labelme", "csv"]
SIZE = (80, 50)
PETS = {
    "a.jpg": [("cat", 10, 5, 40, 30), ("dog", 20, 10, 70, 45)],
    "b.jpg": [("dog", 4, 6, 24, 36)],
    "c.jpg": [("cat", 30, 20, 60, 40)],
}


def picture(path, size=SIZE, seed=None, **options):
    """Noise that depends on the last two parts of the path, unless a seed is given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    seed = zlib.crc32(ascii(path.parts[-2:]).encode()) if seed is None else seed
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)
    Image.fromarray(pixels).save(path, **options)
    return path


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content, ensure_ascii=False, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def edit(path, old, new):
    text = path.read_bytes().decode()
    assert old in text
    put(path, text.replace(old, new, 1))


def write(format, folder, labels=PETS, size=SIZE, images=True):
    """Write labels that declare `size` beside their images; returns the first label file."""
    for name in labels if images else ():
        picture(folder / name, size)
    return globals()[f"_{format}"](folder, labels, size)


def read(path, format="auto", on_error="stop", train="auto", test="auto"):
    return survey(Reading(path, format, on_error), train, test)


def contents(split):
    """A split in the form that `write` takes."""
    return {
        name: [
            (split.classes[label], *(round(value, 2) for value in box))
            for label, box in zip(objects.labels, objects.boxes.tolist(), strict=True)
        ]
        for name, objects in split.objects.items()
    }


def problems(found, kind):
    return [problem for problem in found.dataset.problems if problem.kind == kind]


def voc_box(x1, y1, x2, y2):
    corners = zip(("xmin", "ymin", "xmax", "ymax"), (x1, y1, x2, y2), strict=True)
    return "<bndbox>" + "".join(f"<{tag}>{v}</{tag}>" for tag, v in corners) + "</bndbox>"


def _voc(folder, labels, size):
    files = []
    for name, boxes in labels.items():
        text = f"<annotation>\n<filename>{escape(name)}</filename>\n"
        text += "<size><width>{}</width><height>{}</height></size>\n".format(*size)
        for label, x1, y1, x2, y2 in boxes:
            # The first pixel counts from 1; boxes that are faulty on purpose stay as they are.
            first = (x1 + 1, y1 + 1) if 0 <= x1 < x2 and 0 <= y1 < y2 else (x1, y1)
            text += f"<object><name>{escape(label)}</name>{voc_box(*first, x2, y2)}</object>\n"
        files.append(put((folder / name).with_suffix(".xml"), text + "</annotation>\n"))
    return files[0]


def _classes(labels):
    return sorted({box[0] for boxes in labels.values() for box in boxes})


def _coco(folder, labels, size):
    classes = _classes(labels)
    content = {
        "images": [
            {"id": i, "file_name": name, "width": size[0], "height": size[1]}
            for i, name in enumerate(labels)
        ],
        "categories": [{"id": 3 * i, "name": name} for i, name in enumerate(classes)],
        "annotations": [
            {"image_id": i, "category_id": 3 * classes.index(label), "bbox": [x, y, u - x, v - y]}
            for i, boxes in enumerate(labels.values())
            for label, x, y, u, v in boxes
        ],
    }
    return put(folder / "labels.json", content)


def _yolo(folder, labels, size):
    classes, (width, height) = _classes(labels), size
    put(folder / "classes.txt", "".join(f"{name}\n" for name in classes))
    files = []
    for name, boxes in labels.items():
        rows = [
            f"{classes.index(label)} {(x + u) / 2 / width} {(y + v) / 2 / height} "
            f"{(u - x) / width} {(v - y) / height}\n"
            for label, x, y, u, v in boxes
        ]
        files.append(put((folder / name).with_suffix(".txt"), "".join(rows)))
    return files[0]


def _labelme(folder, labels, size):
    files = []
    for name, boxes in labels.items():
        content = {
            "shapes": [
                {"label": label, "points": [[x, y], [u, v]], "shape_type": "rectangle"}
                for label, x, y, u, v in boxes
            ],
            "imagePath": Path(name).name,
            "imageData": None,
            "imageWidth": size[0],
            "imageHeight": size[1],
        }
        files.append(put((folder / name).with_suffix(".json"), content))
    return files[0]


def _csv(folder, labels, size):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"])
    for name, boxes in labels.items():
        writer.writerows([[name, *size, *box] for box in boxes] or [[name]])
    return put(folder / "boxes.csv", text.getvalue())
