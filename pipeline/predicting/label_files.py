"""One image's detections as the text of a VOC, YOLO or LabelMe file.

Boxes and sizes are those of the upright image. Formats with room for it say that a model made them.
"""

import json
import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from rcnn.pipeline.boxes import scale
from rcnn.pipeline.data.formats.voc import CORNERS
from rcnn.pipeline.detections import Detections

SUFFIXES = {"voc": ".xml", "yolo": ".txt", "labelme": ".json"}
ORIGIN = "model-labelled"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def voc_text(found: Detections, image: str, width: int, height: int) -> str:
    root = Element("annotation")
    _add(root, filename=image)
    _add(SubElement(root, "source"), annotation=ORIGIN)
    _add(SubElement(root, "size"), width=width, height=height, depth=3)
    # Whole pixels, which is all that many tools parse; at least two, as one reads as a stray click.
    size = np.array([width, height])
    starts = np.maximum(np.minimum(found.boxes[:, :2].round(), size - 2), 0)
    ends = np.minimum(np.maximum(found.boxes[:, 2:].round(), starts + 2), size)
    corners = np.hstack([starts + 1, ends]).astype(int)
    for label, score, box in zip(found.labels, found.scores, corners, strict=True):
        item = SubElement(root, "object")
        _add(item, name=label, pose="Unspecified", truncated=0, difficult=0, score=f"{score:.3f}")
        _add(SubElement(item, "bndbox"), **dict(zip(CORNERS, box, strict=True)))
    indent(root)
    return tostring(root, "unicode") + "\n"


def yolo_text(found: Detections, indices: Mapping[str, str], width: int, height: int) -> str:
    boxes = scale(found.boxes.astype(float), 1 / width, 1 / height)
    rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
    return "".join(
        "{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(indices[label], *row)
        for label, row in zip(found.labels, rows, strict=True)
    )


def labelme_text(found: Detections, image: str, width: int, height: int) -> str:
    shapes = [
        {
            "label": str(label),
            "points": box.astype(float).round(2).reshape(2, 2).tolist(),
            "group_id": None,
            "description": f"{ORIGIN}, score {score:.3f}",
            "shape_type": "rectangle",
            "flags": {},
        }
        for label, score, box in zip(found.labels, found.scores, found.boxes, strict=True)
    ]
    content: dict[str, object] = {
        "version": "5.0.1",
        "flags": {},
        "shapes": shapes,
        "imagePath": image,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    return json.dumps(content, indent=2) + "\n"


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub("\ufffd", str(value))
