import numpy as np
import pytest
from sklearn.linear_model import Ridge

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.learning import ridge
from rcnn.pipeline.settings.shared import Bbox
from tests.learning.regions import training_set


def rcnn_targets(region, box):
    """Equations 6 to 9 of the paper."""
    (px, py), (pw, ph) = (region[:2] + region[2:]) / 2, region[2:] - region[:2]
    (gx, gy), (gw, gh) = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    return np.array([(gx - px) / pw, (gy - py) / ph, np.log(gw / pw), np.log(gh / ph)])


def test_equals_scikit_learn_on_what_the_head_left():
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


@pytest.mark.parametrize("rows", [4, 12, 90])
def test_centred_targets_equal_scikit_learn_with_few_rows_or_many(rows):
    random = np.random.default_rng(0)
    inputs = np.column_stack([random.normal(size=(rows, 19)), np.ones(rows)])
    targets = random.normal(2, 1, (rows, 4))
    pieces = zip(np.array_split(inputs, 7), np.array_split(targets, 7), strict=True)
    expected = Ridge(5.0, fit_intercept=False).fit(inputs, targets - targets.mean(axis=0)).coef_.T
    expected[-1] += targets.mean(axis=0)
    np.testing.assert_allclose(ridge.solve(pieces, 20, 5.0, centre=True), expected, atol=1e-9)


def test_with_a_feature_norm_the_vectors_scale_does_not_matter():
    examples, features = training_set(0, images=12)
    larger = {key: found | {"vectors": 8 * found["vectors"]} for key, found in features.items()}
    settings = Bbox(ridge=100.0, feature_norm=20.0)
    first, second = (ridge.train_regressors(examples, f, 3, settings) for f in (features, larger))
    np.testing.assert_allclose(first[:, :-1], 8 * second[:, :-1], atol=1e-6)
