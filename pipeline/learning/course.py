"""What the default method's network is shown, for how long, and at which rate and dropout."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rcnn.pipeline.learning.examples import Example
from rcnn.pipeline.learning.fitting import BATCH, Fitted, choose, fit_steps
from rcnn.pipeline.learning.warming import Start
from rcnn.pipeline.resolution import views
from rcnn.pipeline.settings.frugal import PRESETS, Finetune

CROWDING = 0.8  # a view comes again as often as this power of its boxes
MAX_CROWD = 12  # boxes that count for that
MAX_EPOCHS = 16  # in a schedule; longer training goes through it again
# Dropout only holds a short run back, so it rises between these numbers of epochs.
DROPOUT_EPOCHS, CHANNEL_DROPOUT, MEAN_DROPOUT = (2.5, 9), (0, 0.2), (0.1, 0.4)


class Course(NamedTuple):
    steps: int
    shown: np.ndarray  # the examples' indices, each as often as it is shown before all repeat
    rate: float
    channel_dropout: float  # of the map
    mean_dropout: float  # of a region's mean
    usual_count: float  # objects in a view


def plan_course(
    examples: Sequence[Example],
    cells: Iterable[int],
    settings: Finetune,
    quality: str,
    start: Start | None = None,
) -> Course:
    """`cells` are the sizes of the examples' maps. Prints the number of steps, if it is `auto`."""
    counts = np.array(list(map(views, cells)))
    boxes = np.array([np.sum(~example.objects.difficult) for example in examples])
    usual, rate = fit_steps(counts.sum(), boxes.sum(), quality), PRESETS[quality].learning_rate
    if start:
        fewer = Fitted(start.steps(usual.value), f"to go on, of {usual.value:,}")
        steps, rate = choose("finetune.steps", settings.steps, fewer), start.rate(rate)
        epoch = np.repeat(range(len(counts)), counts)
        shown = start.schedule(epoch, steps * BATCH, np.random.default_rng(settings.seed))
    else:
        steps = choose("finetune.steps", settings.steps, usual)
        shown = schedule(counts, boxes, steps * BATCH)
    epochs = (usual.value if start else steps) * BATCH / counts.sum()
    return Course(
        steps,
        shown,
        rate if settings.learning_rate == "auto" else settings.learning_rate,
        float(np.interp(epochs, DROPOUT_EPOCHS, CHANNEL_DROPOUT)),
        float(np.interp(epochs, DROPOUT_EPOCHS, MEAN_DROPOUT)),
        float(boxes.sum() / counts.sum()),
    )


def schedule(counts: np.ndarray, boxes: np.ndarray, length: int) -> np.ndarray:
    """`length` examples to show, from each one's numbers of views and boxes.

    Each view comes once. A crowded one teaches more for its cost, so it comes again more often.
    """
    length = min(length, MAX_EPOCHS * counts.sum())
    worth = counts * (boxes / counts).clip(1, MAX_CROWD) ** CROWDING
    ends = np.cumsum(counts + max(0, length - counts.sum()) * worth / worth.sum())
    return np.searchsorted(ends, (np.arange(length) + 0.5) * ends[-1] / length)
