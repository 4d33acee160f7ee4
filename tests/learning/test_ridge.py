import numpy as np
from sklearn.linear_model import Ridge

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.learning import ridge
from rcnn.pipeline.settings import Bbox
from tests.learning.regions import training_set


def rcnn_targets(region, box):
    """Equations 6 to 9 of the paper."""
    (px, py), (pw, ph) = (region[:2] + region[2:]) / 2, region[2:] - region[:2]
    (gx, gy), (gw, gh) = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    return np.array([(gx - px) / pw, (gy - py) / ph, np.log(gw / pw), np.log(gh / ph)])


def test_equals_scikit_learn_on_what_the_head_left(monkeypatch):
    monkeypatch.setattr(ridge, "IMAGES_AT_ONCE", 5)
    examples, features = training_set(0)
    weights = ridge.train_regressors(examples, features, 4, Bbox(ridge=3.0, min_iou=0.6))
    pairs = {label: [] for label in range(3)}
    for example in filter(lambda example: len(example.objects), examples):
        objects, found = example.objects, features[example.sha256]
        for region, vector, offsets in zip(*found.values(), strict=True):
            overlaps = pairwise_iou(region[None], objects.boxes)[0]
            if overlaps.max() >= 0.6 and not objects.difficult[best := overlaps.argmax()]:
                target = rcnn_targets(region, objects.boxes[best]) - offsets
                pairs[objects.labels[best]].append(([*vector, 1.0], target))
    for label, rows in pairs.items():
        inputs, targets = (np.array(part, float) for part in zip(*rows, strict=True))
        expected = Ridge(3.0, fit_intercept=False).fit(inputs, targets).coef_.T
        np.testing.assert_allclose(weights[label], expected, atol=1e-5)
    assert not weights[3].any(), "a class with no objects keeps the head's boxes"
