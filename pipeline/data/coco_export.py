"""Writing a split in COCO's format."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rcnn.pipeline.data.labels import Split


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    """COCO's (x, y, width, height), shape (n, 4), rid of the noise that subtracting leaves."""
    return np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1).round(9)


def to_coco(split: Split, sizes: Mapping[str, tuple[int, int]] | None = None) -> dict[str, Any]:
    """The split as the contents of a COCO file.

    Images, categories and annotations are numbered from 1 in the split's order, because
    pycocotools reads id 0 as "unmatched". COCO has no field for `difficult`, so it goes under
    `attributes`, as CVAT writes it.

    Args:
        sizes: (width, height) by image name. Without it the images have no size, which is
            enough to score boxes.
    """
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (name, objects) in enumerate(split.objects.items(), start=1):
        images.append({"id": image_id, "file_name": name})
        if sizes is not None:
            width, height = sizes[name]
            images[-1].update(width=int(width), height=int(height))
        # By way of text, float32's 13.2 comes back as 13.2 and not as 13.1999998. The difference
        # decides whether an IoU of exactly 0.8 is a match.
        corners = objects.boxes.astype(str).astype(np.float64)
        for row, box in enumerate(to_xywh(corners).tolist()):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": int(objects.labels[row]) + 1,
                    "bbox": box,
                    "area": box[2] * box[3],
                    "iscrowd": int(objects.crowd[row]),
                    "attributes": {"difficult": bool(objects.difficult[row])},
                }
            )
    return {
        "info": {},
        "licenses": [],
        "images": images,
        "categories": [{"id": i, "name": name} for i, name in enumerate(split.classes, start=1)],
        "annotations": annotations,
    }
