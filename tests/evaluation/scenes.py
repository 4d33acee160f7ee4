"""Labels and detections for the evaluation tests: written out row by row, or seeded."""

import numpy as np

from rcnn.pipeline.data.labels import Objects, Split
from rcnn.pipeline.detections import Detections


def square(index):
    """One of a row of 10 by 10 boxes that do not touch."""
    return [20 * index, 0, 20 * index + 10, 10]


def objects(boxes, labels=0, difficult=False, crowd=False):
    def column(value, dtype):
        return np.full(len(boxes), value, dtype)

    crowd = column(crowd, bool)
    return Objects(
        np.array(boxes, np.float32).reshape(-1, 4),
        column(labels, np.int64),
        column(difficult, bool) | crowd,
        crowd,
    )


def cats(boxes, **flags):
    """A split with one class, and one image named `a`."""
    return Split(["cat"], {"a": objects(boxes, **flags)})


def found(boxes, scores=None, labels="cat"):
    """Detections, by default with falling scores."""
    scores = np.linspace(0.9, 0.1, len(boxes)) if scores is None else np.array(scores, float)
    names = np.broadcast_to(np.array(labels, str), len(boxes))
    return Detections(np.array(boxes, float).reshape(-1, 4), scores, names)


def perfect(truth):
    return {
        name: found(each.boxes, np.ones(len(each)), np.array(truth.classes)[each.labels])
        for name, each in truth.objects.items()
    }


def random_scene(seed, difficult=0.0, crowd=0.0):
    """Crowded images with noisy, repeated, mislabelled and tied detections."""
    rng = np.random.default_rng(seed)
    classes = ["cat", "dog", "owl", "unused"]
    labelled, detections = {}, {}
    for image in range(8):
        count = rng.integers(9) if image else 5
        corners = rng.uniform(0, 80, (count + 2, 2))
        boxes = np.hstack([corners, corners + rng.uniform(20, 70, corners.shape)])
        labels = rng.integers(3, size=count + 2)  # the last two are not labelled
        flags = rng.random(count) < difficult, rng.random(count) < crowd
        labelled[f"{image}.jpg"] = objects(boxes[:count], labels[:count], *flags)
        rows = rng.integers(count + 2, size=rng.integers(1, 25))
        guesses = np.where(rng.random(len(rows)) < 0.2, rng.integers(4), labels[rows])
        detections[f"{image}.jpg"] = found(
            boxes[rows] + rng.uniform(-9, 9, (len(rows), 4)) * rng.random((len(rows), 1)),
            rng.random(len(rows)).round(1),
            np.array(classes)[guesses],
        )
    return Split(classes, labelled), detections
