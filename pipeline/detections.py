"""The container for what a detector found in one image."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Detections:
    """Parallel arrays, one row per detection; n may be 0.

    Attributes:
        boxes: (n, 4) floats, (x1, y1, x2, y2) in zero-based pixel edges of the upright image.
        scores: (n,) floats; higher is surer.
        labels: (n,) class names.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: np.ndarray | slice | int) -> "Detections":
        """Select rows by a mask, indices or a slice: `found[found.scores > 0.5]`.

        One number gives detections of one row.
        """
        if isinstance(index, int | np.integer):
            index = np.array([index])
        return Detections(self.boxes[index], self.scores[index], self.labels[index])

    def above(self, thresholds: Mapping[str, float]) -> "Detections":
        """The rows that score their class's threshold or more."""
        return self[self.scores >= np.array([thresholds[name] for name in self.labels.tolist()])]

    def records(self, image: str) -> list[dict[str, object]]:
        """The rows as they stand in a JSON file of detections."""
        rows = zip(self.labels.tolist(), self.scores.tolist(), self.boxes.tolist(), strict=True)
        return [
            {"image": image, "label": label, "score": score, "box": box}
            for label, score, box in rows
        ]
