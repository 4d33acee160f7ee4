"""Made-up images whose regions' vectors tell, noisily, which object they lie on."""

import numpy as np

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.learning.examples import Example


def objects(boxes, labels, difficult=None):
    difficult = np.array(difficult or [False] * len(labels), bool)
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Objects(boxes, np.array(labels, int), difficult, np.zeros(len(labels), bool))


def random_boxes(random, count):
    corners = random.uniform(0, 0.6, (count, 2))
    return np.hstack([corners, corners + random.uniform(0.15, 0.4, (count, 2))]).astype(np.float32)


def training_set(seed, images=60, classes=3, width=12):
    random = np.random.default_rng(seed)
    looks = 3 * random.normal(size=(classes, width))
    examples, features = [], {}
    for i in range(images):
        count = i % 3
        labels = random.integers(0, classes, count).tolist()
        found = objects(random_boxes(random, count), labels, list(random.random(count) < 0.1))
        near = np.repeat(found.boxes, 6, axis=0) + random.normal(0, 0.02, (6 * count, 4))
        regions = np.vstack([random_boxes(random, 150), near], dtype=np.float32)
        vectors = pairwise_iou(regions, found.boxes) @ looks[found.labels]
        examples.append(Example(f"{i}.png", str(i), found))
        features[str(i)] = {
            "regions": regions,
            "vectors": (vectors + random.normal(size=vectors.shape)).astype(np.float16),
            "offsets": random.normal(0, 0.05, regions.shape).astype(np.float32),
        }
    return examples, features
