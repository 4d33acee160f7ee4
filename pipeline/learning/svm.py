"""A linear SVM per class, by hard-negative mining (Felzenszwalb et al. 2010, section 4.4).

Only negatives inside the margin affect an SVM. So each is fitted on a bounded cache, which
drops the easy negatives and takes in the hard ones from all images, until none is left outside.
The result is then the SVM of all the negatives.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.learning.examples import Example, class_overlaps, feature_scale
from rcnn.pipeline.learning.newton import fit_squared_hinge
from rcnn.pipeline.parallel import progress, thread_map
from rcnn.pipeline.settings.shared import Svm

Features = Mapping[str, Arrays]  # by image hash: `regions` and their `vectors`

# The bias is penalised as the weight of a constant feature; a large one frees it.
INTERCEPT_SCALING = 10
TOLERANCE = 1e-3
HARD = -0.99  # a negative scoring over this is mined; the margin is at -1
EASY = -1.1  # one scoring under this leaves the cache
FIRST_NEGATIVES = 1000  # drawn at random, to start from
BLOCK_VALUES = 2**22  # of the vectors scored at once
GROUP_VALUES = 2**28  # classes share passes over the images while their caches hold this many
SLACK = 1.25  # times its limit, to which a cache may grow between two cuts
NEVER = -100  # the bias of a class with nothing to learn from


@dataclass(frozen=True)
class Block:
    """Regions of some images, and their part in each class of a group."""

    ids: np.ndarray  # (n,), numbered through all images
    vectors: np.ndarray  # (n, n_features) float16
    positive: np.ndarray  # (n, n_classes) bool
    negative: np.ndarray


class Cache:
    """At most `limit` regions: those offered with the highest priority."""

    def __init__(self, limit: int, features: int) -> None:
        self.limit, self.floor, self.count = limit, -np.inf, 0
        # Ids, vectors and priorities. Joining them at each offer would copy them again and again.
        self.parts = [(np.zeros(0, int), np.zeros((0, features), np.float16), np.zeros(0))]

    def offer(self, block: Block, wanted: np.ndarray, priorities: np.ndarray) -> None:
        rows = np.flatnonzero(wanted & (priorities > self.floor))
        self.parts.append((block.ids[rows], block.vectors[rows], priorities[rows]))
        self.count += len(rows)
        if self.count > SLACK * self.limit:
            self.contents()

    def contents(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids and the vectors, in the order offered."""
        ids, vectors, priorities = map(np.concatenate, zip(*self.parts, strict=True))
        if len(ids) > self.limit:
            rows = np.sort(np.argsort(-priorities, kind="stable")[: self.limit])
            ids, vectors, priorities = ids[rows], vectors[rows], priorities[rows]
            self.floor = priorities.min()
        self.parts, self.count = [(ids, vectors, priorities)], len(ids)
        return ids, vectors


def train_svms(
    examples: Sequence[Example],
    features: Features,
    classes: int,
    settings: Svm,
    checkpoint: Checkpoint | None = None,
) -> tuple[np.ndarray, list[int]]:
    """Each class's weights with its bias last, shape (classes, n_features + 1) float32, and the
    classes whose mining was cut short by `cache_size` or `max_passes`."""
    checkpoint = checkpoint or Checkpoint()
    width = features[examples[0].sha256]["vectors"].shape[1]
    state = checkpoint.load() or {
        "weights": np.zeros((classes, width + 1), np.float32),
        "settled": np.zeros(classes, bool),
        "done": np.array(0),  # classes
        "fits": np.array(0),  # in the group under way
    }
    size = max(1, GROUP_VALUES // (settings.cache_size * width))
    with threadpool_limits(1):  # a class per core instead
        for start in range(state["done"], classes, size):
            group = range(start, min(start + size, classes))
            for _ in _mine(examples, features, group, settings, state):
                checkpoint.offer(state.copy)
            state = {key: state[key] for key in ("weights", "settled")}
            state |= {"done": np.array(group.stop), "fits": np.array(0)}
    return state["weights"], np.flatnonzero(~state["settled"]).tolist()


def _mine(
    examples: Sequence[Example], features: Features, group: range, settings: Svm, state: Arrays
) -> Iterator[None]:
    """Mine a group of classes, and yield whenever `state` holds all that is needed to go on."""
    weights, settled = (state[key][group.start : group.stop] for key in ("weights", "settled"))
    gain, width = feature_scale(examples, features, settings.feature_norm), weights.shape[1] - 1
    positives = [Cache(settings.cache_size, width) for _ in group]
    negatives = [Cache(min(FIRST_NEGATIVES, settings.cache_size), width) for _ in group]
    own, random = _by_class(settings, examples, group), np.random.default_rng(0)
    for block in _blocks(examples, features, group, settings):
        lots = random.random(len(block.ids), np.float32)
        for k in range(len(group)):
            positives[k].offer(block, block.positive[:, k], lots)
            negatives[k].offer(block, block.negative[:, k], lots)

    def refit(k: int) -> np.ndarray:
        (_, ours), (_, others) = positives[k].contents(), negatives[k].contents()
        return fit(ours, others, own[k], gain, weights[k])

    # The plain hinge needs liblinear's dual solver, whose random generator all threads share.
    workers = 1 if settings.loss == "hinge" else None
    for fits in range(state["fits"], settings.max_passes + 1):
        active = np.flatnonzero(~settled).tolist()
        if fits:
            settled[active] = True
            for k in active:
                negatives[k] = Cache(settings.cache_size, width)
            for block in _blocks(examples, features, group, settings):
                scores = block.vectors.astype(np.float32) @ weights[active, :-1].T
                for k, score in zip(active, (scores + weights[active, -1]).T, strict=True):
                    ids = state[f"cached{k}"]  # rising
                    was_cached = ids.searchsorted(block.ids, "right") > ids.searchsorted(block.ids)
                    is_new = block.negative[:, k] & ~was_cached & (score > HARD)
                    settled[k] &= not is_new.any()
                    negatives[k].offer(block, is_new | (was_cached & (score > EASY)), score)
        if not (active := np.flatnonzero(~settled).tolist()):
            return
        fitted = thread_map(refit, active, workers)
        weights[active] = list(progress(fitted, "Fitting SVMs", len(active), "class"))
        state |= {f"cached{k}": negatives[k].contents()[0] for k in active} | {
            "fits": np.array(fits + 1)
        }
        yield


def _by_class(settings: Svm, examples: Sequence[Example], group: range) -> list[Svm]:
    """The loss is a sum, so a common class's would outweigh the penalty. Its SVM would then fit
    regions that the head has already learned by heart, and rank new ones worse."""
    labels = np.concatenate([e.objects.labels[~e.objects.difficult] for e in examples])
    excess = np.bincount(labels, minlength=group.stop)[group] / (settings.full_class or np.inf)
    return [settings.model_copy(update={"C": settings.C / max(1, it)}) for it in excess.tolist()]


def fit(
    positives: np.ndarray,
    negatives: np.ndarray,
    settings: Svm,
    gain: float = 1,
    near: np.ndarray | None = None,
) -> np.ndarray:
    """One SVM's weights, with its bias last. Given one kind only, it always answers that kind.

    It is fitted on the vectors times `gain`, and its weights apply to the vectors as they are.
    Weights that are `near` the result shorten the work.
    """
    count, width = positives.shape
    if not (count and len(negatives)):
        return np.append(np.zeros(width), 1 if count else NEVER)
    gains = np.append(np.full(width, gain), INTERCEPT_SCALING).astype(np.float32)
    vectors = np.ones((count + len(negatives), width + 1), np.float32)
    vectors[:count, :-1], vectors[count:, :-1] = positives, negatives
    vectors *= gains
    is_positive = np.arange(len(vectors)) < count
    if settings.loss == "hinge":
        return _fit_hinge(vectors, is_positive, settings) * gains
    vectors[count:] *= -1
    costs = settings.C * np.where(is_positive, settings.positive_weight, 1)
    start = np.zeros(width + 1) if near is None else near / gains
    return fit_squared_hinge(vectors, costs, start) * gains


def _fit_hinge(vectors: np.ndarray, is_positive: np.ndarray, settings: Svm) -> np.ndarray:
    from sklearn.exceptions import ConvergenceWarning  # a second to import
    from sklearn.svm import LinearSVC

    svm = LinearSVC(
        C=settings.C,
        loss="hinge",
        tol=TOLERANCE,
        fit_intercept=False,
        class_weight={True: settings.positive_weight},
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return svm.fit(vectors, is_positive).coef_[0]


def _blocks(
    examples: Sequence[Example], features: Features, group: range, settings: Svm
) -> Iterator[Block]:
    """A region on a difficult object is neither positive nor negative for its class."""
    parts, start, stop = [], 0, 0
    for example in progress(examples, "Mining", len(examples)):
        found, objects = features[example.sha256], example.objects
        counted = class_overlaps(found["regions"], objects[~objects.difficult], group)
        ignored = class_overlaps(found["regions"], objects[objects.difficult], group)
        negative = np.maximum(counted, ignored) < settings.negative_iou
        parts.append((found["vectors"], counted >= settings.positive_iou, negative))
        stop += len(negative)
        if (stop - start) * found["vectors"].shape[1] >= BLOCK_VALUES or example is examples[-1]:
            yield Block(np.arange(start, stop), *map(np.concatenate, zip(*parts, strict=True)))
            parts, start = [], stop
