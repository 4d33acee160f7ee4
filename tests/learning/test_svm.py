import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.svm import LinearSVC

from rcnn.pipeline import checkpoint
from rcnn.pipeline.boxes import area, pairwise_iou
from rcnn.pipeline.learning import svm
from rcnn.pipeline.learning.examples import Example
from rcnn.pipeline.settings.shared import Svm
from rcnn.pipeline.store import Shelf
from tests.learning.regions import objects, training_set


def all_regions(examples, features, label, settings):
    """Every labelled region of a class: vectors with the constant feature, and signs."""
    vectors, signs = [], []
    for example in examples:
        found, own = features[example.sha256], example.objects[example.objects.labels == label]
        for region, vector in zip(found["regions"], found["vectors"], strict=True):
            overlaps = pairwise_iou(region[None], own.boxes)[0]
            positive = (overlaps[~own.difficult] >= settings.positive_iou).any()
            if positive or (overlaps < settings.negative_iou).all():
                vectors.append([*vector, svm.INTERCEPT_SCALING])
                signs.append(1 if positive else -1)
    return np.array(vectors, float), np.array(signs)


def objective(weights, vectors, signs, c):
    slack = np.maximum(0, 1 - signs * (vectors @ weights))
    return weights @ weights / 2 + c * slack @ slack, weights - 2 * c * (slack * signs) @ vectors


@pytest.mark.parametrize(("seed", "c"), [(0, 0.01), (1, 0.1), (2, 1.0)])
def test_mining_reaches_the_objective_of_all_negatives(seed, c, monkeypatch):
    monkeypatch.setattr(svm, "BLOCK_VALUES", 12_000)
    monkeypatch.setattr(svm, "FIRST_NEGATIVES", 100)
    sizes, fit = [], svm.fit
    monkeypatch.setattr(svm, "fit", lambda p, n, *rest: sizes.append(len(n)) or fit(p, n, *rest))
    examples, features = training_set(seed)
    settings = Svm(C=c, full_class=None, cache_size=2500, max_passes=30)
    weights, unsettled = svm.train_svms(examples, features, 3, settings)
    assert not unsettled
    assert svm.train_svms(examples, features, 3, Svm(C=c, cache_size=100, max_passes=1))[1]
    for label in range(3):
        problem = *all_regions(examples, features, label, settings), c
        assert max(sizes) <= settings.cache_size < (problem[1] < 0).sum() / 3
        best = minimize(objective, np.zeros(13), problem, jac=True, tol=1e-10).fun
        unscale = np.append(np.ones(12), 1 / svm.INTERCEPT_SCALING)
        assert objective(weights[label] * unscale, *problem)[0] == pytest.approx(best, rel=2e-3)
        vectors, signs = problem[0][:, :-1], problem[1]
        unmined = fit(vectors[signs > 0], vectors[signs < 0][:100], settings)
        assert objective(unmined * unscale, *problem)[0] > 1.05 * best


def test_a_common_class_gets_a_lower_c_in_proportion():
    examples, features = training_set(0)
    counted = np.concatenate([e.objects.labels[~e.objects.difficult] for e in examples])
    boxes = np.bincount(counted)
    assert boxes.min() < boxes.max()
    full = int(np.sort(boxes)[1]) - 1

    def weights(**settings):
        return svm.train_svms(examples, features, 3, Svm(**settings))[0]

    scaled = weights(C=0.01, full_class=full)
    for label, count in enumerate(boxes):
        alone = weights(C=0.01 * min(1, full / int(count)), full_class=None)
        np.testing.assert_allclose(scaled[label], alone[label], atol=1e-6)
    assert not np.allclose(scaled, weights(C=0.01, full_class=None), atol=1e-4)


def test_which_regions_count():
    found = objects([[0, 0, 8, 1], [0, 5, 8, 6]], [0, 0], [False, True])
    regions = np.array([[0, 0, w, 1] for w in (6, 5, 4, 3)] + [[0, 5, 8, 6]], np.float32)
    features = {"a": {"regions": regions, "vectors": np.zeros((5, 1), np.float16)}}
    settings = Svm(positive_iou=0.75, negative_iou=0.5)
    [block] = svm._blocks([Example("a", "a", found)], features, range(2), settings)
    assert block.positive.T.tolist() == [[1, 0, 0, 0, 0], [0] * 5]
    assert block.negative.T.tolist() == [[0, 0, 0, 1, 0], [1] * 5]


def test_a_class_with_no_objects_is_never_found():
    weights, _ = svm.train_svms(*training_set(0, images=9), 4, Svm())
    assert weights[3].tolist() == [0] * 12 + [svm.NEVER]


@pytest.mark.parametrize("stop", [2, 3, 5])
def test_a_stopped_run_goes_on_to_the_same_weights(tmp_path, monkeypatch, stop):
    monkeypatch.setattr(svm, "GROUP_VALUES", 1)
    monkeypatch.setattr(svm, "FIRST_NEGATIVES", 20)
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    arguments, fits, fit = (*training_set(0, images=12), 3, Svm(C=0.1)), [], svm.fit

    def counted(*given):
        fits.append(1)
        if len(fits) == stop_at:
            raise KeyboardInterrupt
        return fit(*given)

    monkeypatch.setattr(svm, "fit", counted)
    stop_at = None
    expected, needed = svm.train_svms(*arguments)[0], len(fits)
    stop_at, shelf = needed + stop, Shelf(tmp_path, "svm", [area], [], 0)
    with pytest.raises(KeyboardInterrupt):
        svm.train_svms(*arguments, checkpoint.Checkpoint(shelf))
    weights, _ = svm.train_svms(*arguments, checkpoint.Checkpoint(shelf))
    assert len(fits) == 2 * needed + 1, "only the fit that was cut short is repeated"
    assert weights.tobytes() == expected.tobytes()


@pytest.mark.parametrize("c", [1e-4, 0.01, 1, 100])
@pytest.mark.parametrize("weight", [0.2, 1, 50])
@pytest.mark.filterwarnings("ignore:Liblinear")
def test_a_fit_is_as_good_as_liblinears(c, weight):
    random = np.random.default_rng(0)
    vectors = (random.normal(3, 1, (900, 40)) * np.logspace(-1, 0.5, 40)).astype(np.float16)
    vectors[:60] += 0.4
    signs, settings = np.where(np.arange(900) < 60, 1, -1), Svm(C=c, positive_weight=weight)
    theirs = LinearSVC(
        C=c, tol=1e-7, dual=False, intercept_scaling=svm.INTERCEPT_SCALING, class_weight={1: weight}
    ).fit(2 * vectors.astype(float), signs)

    def cost(weights, bias):
        slack = np.maximum(0, 1 - signs * (2 * vectors.astype(float) @ weights + bias))
        size = weights @ weights + (bias / svm.INTERCEPT_SCALING) ** 2
        return size / 2 + c * np.where(signs > 0, weight, 1) @ slack**2

    for near in None, random.normal(0, 5, 41):
        ours = svm.fit(vectors[:60], vectors[60:], settings, 2, near)
        assert cost(ours[:-1] / 2, ours[-1]) < 1.001 * cost(theirs.coef_[0], theirs.intercept_[0])
