"""The objects in a split's images, and the file that carries them between stages."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcnn.pipeline.files import read_json, write_json


@dataclass(frozen=True)
class Objects:
    """The labelled objects of one image, as parallel arrays; n may be 0."""

    boxes: np.ndarray  # (n, 4) float32, inside the image, each with an area
    labels: np.ndarray  # (n,) int64, indices into the split's classes
    difficult: np.ndarray  # (n,) bool: neither learned from nor counted as a miss
    crowd: np.ndarray  # (n,) bool: COCO's `iscrowd`; a crowd is also `difficult`

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: np.ndarray) -> "Objects":
        return Objects(
            self.boxes[index], self.labels[index], self.difficult[index], self.crowd[index]
        )


@dataclass(frozen=True)
class Split:
    """Class names, and the objects of each image by the image's name."""

    classes: list[str]
    objects: dict[str, Objects]

    def part(self, names: Iterable[str]) -> "Split":
        """These images alone, in this order."""
        return Split(self.classes, {name: self.objects[name] for name in names})

    def image_counts(self) -> dict[str, int]:
        """By class, the number of images with an object of it that is not difficult."""
        shown = (set(found.labels[~found.difficult].tolist()) for found in self.objects.values())
        counts = Counter(label for labels in shown for label in labels)
        return {name: counts[label] for label, name in enumerate(self.classes)}

    def save(self, path: Path) -> None:
        objects = {
            name: {field: array.tolist() for field, array in vars(found).items()}
            for name, found in self.objects.items()
        }
        write_json(path, {"classes": self.classes, "objects": objects})

    @staticmethod
    def load(path: Path) -> "Split":
        stored = read_json(path)
        objects = {
            name: Objects(
                np.array(found["boxes"], np.float32).reshape(-1, 4),
                np.array(found["labels"], np.int64),
                np.array(found["difficult"], bool),
                np.array(found["crowd"], bool),
            )
            for name, found in stored["objects"].items()
        }
        return Split(stored["classes"], objects)
