"""The settings left on `auto`, derived from the training labels, each with its reason."""

import math
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from rcnn.pipeline.boxes import area
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.resolution import MIN_PATCHES, Resolution
from rcnn.pipeline.settings.frugal import MAX_RPN_BOXES, PRESETS

Value = TypeVar("Value")

SMALL_SHARE = 0.1  # of the objects count as the small ones
FULL_CLASS = 20  # boxes; a class with fewer has less say
LARGE_ENOUGH = 2.6  # cells across
TOO_SMALL = f"a tenth of the objects would otherwise span under {LARGE_ENOUGH} cells"
MIN_CELL_PIXELS = 7  # at which an image is doubled in size
# Few choices, so that a label fix seldom changes every map.
USUAL = PRESETS["balanced"].patches
WHOLE = [Resolution(patches=round(USUAL * 2**power)) for power in (0, 0.5, 1)]
TILED = [
    Resolution(patches=MIN_PATCHES, cell_pixels=round(MIN_CELL_PIXELS * 2 ** (third / 3), 1))
    for third in range(18, -1, -1)
]
MIN_GAIN = 1.25  # in the small objects' size, for which tiles are worth their cost
BATCH = 4  # views a step
JITTERED_REGIONS = 24  # drawn around the objects of a crowded view
MIN_STEPS, USUAL_STEPS = 250, 450
EPOCHS = 2
VIEW_BOXES = 64  # of the RPN, at least
MIN_DETECTIONS = 100  # as many as COCO's metrics count


class Fitted(NamedTuple, Generic[Value]):
    value: Value
    reason: str


def choose(key: str, setting: Value | str, fitted: Fitted[Value]) -> Value:
    """The setting or, if that is `auto`, the fitted value, which is printed with its reason."""
    if not isinstance(setting, str):
        return setting
    print(f"{key} is {'null' if fitted.value is None else fitted.value}: {fitted.reason}.")
    return fitted.value


def needed_resolution(split: Split, records: Iterable[ImageRecord]) -> Resolution:
    """The coarsest at which the small objects are large enough; each class has an equal say.

    A number of cells per image serves any image alike, so tiles come only if that will not do.
    """
    sizes, sides, labels = [], [], []
    for record in records:
        if (objects := split.objects.get(record.name)) is not None:
            counted = objects[~objects.difficult]
            sizes += np.sqrt(area(counted.boxes)).tolist()
            sides += [math.sqrt(record.width * record.height)] * len(counted)
            labels += counted.labels.tolist()
    if not labels:
        return WHOLE[0]
    weights = 1 / np.maximum(np.bincount(labels), FULL_CLASS)[labels]
    pixels, images = np.array(sizes), np.array(sides)

    def small(choice: Resolution) -> float:
        cells = np.minimum(images / math.sqrt(choice.patches), choice.cell_pixels or np.inf)
        return np.quantile(pixels / cells, SMALL_SHARE, weights=weights, method="inverted_cdf")

    def first(choices: list[Resolution]) -> Resolution:
        return next((choice for choice in choices if small(choice) >= LARGE_ENOUGH), choices[-1])

    most = max(USUAL, (np.median(images) / MIN_CELL_PIXELS) ** 2)
    whole = first([choice for choice in WHOLE if choice.patches <= most])
    if small(whole) >= LARGE_ENOUGH or small(tiled := first(TILED)) < MIN_GAIN * small(whole):
        return whole
    # These patches count only if the settings turn the tiles off.
    return Resolution(patches=USUAL, cell_pixels=tiled.cell_pixels)


def fit_cell_pixels(needed: Resolution, quality: str) -> Fitted[float | None]:
    """`needed` is what `needed_resolution` gave."""
    if needed.cell_pixels is None:
        return Fitted(None, "tiles would not help objects of these sizes")
    zoom = math.sqrt(USUAL / PRESETS[quality].patches)
    return Fitted(round(needed.cell_pixels * zoom, 1), f"{TOO_SMALL}, so large images are tiled")


def fit_patches(needed: Resolution, quality: str, cell_pixels: float | None) -> Fitted[int]:
    if cell_pixels:
        return Fitted(MIN_PATCHES, "cell_pixels sets the scale, in small images as in large ones")
    reason = TOO_SMALL if needed.patches > USUAL else f"the usual number at quality {quality}"
    return Fitted(round(needed.patches * PRESETS[quality].patches / USUAL), reason)


def fit_steps(views: int, boxes: int, quality: str) -> Fitted[int]:
    """The steps grow as the root of the number of views to USUAL_STEPS, and later with EPOCHS.

    Crowded views count several times, since one showing teaches the head only some of the boxes.
    """
    lessons = max(views, boxes / JITTERED_REGIONS)
    steps = max(MIN_STEPS, min(40 * math.sqrt(lessons), USUAL_STEPS), EPOCHS * lessons / BATCH)
    reason = f"for {boxes:,} boxes in {views:,} images or tiles, at quality {quality}"
    return Fitted(round(PRESETS[quality].effort * steps), reason)


def fit_rpn_boxes(split: Split, views: int) -> Fitted[int]:
    """Enough for the median training image's `views`, for a crowded image, and for a usual one.

    Where all are crowded, the surer objects' near doubles would otherwise push out the others.
    """
    crowded, reason = _crowding(split)
    usual = np.mean([len(objects) for objects in split.objects.values()])
    needs = [
        Fitted(4 * crowded, reason),
        Fitted(round(12 * usual), f"the training images have {usual:,.1f} objects on average"),
        Fitted(VIEW_BOXES * views, f"{VIEW_BOXES} for each image or tile"),
    ]
    count, reason = max(needs)
    return Fitted(min(count, MAX_RPN_BOXES), reason)


def fit_max_detections(split: Split) -> Fitted[int]:
    count, reason = _crowding(split)
    return Fitted(max(MIN_DETECTIONS, 4 * count), reason)


def _crowding(split: Split) -> Fitted[int]:
    counts = [len(objects) for objects in split.objects.values()]
    count = int(np.quantile(counts, 0.99, method="higher"))
    return Fitted(count, f"99% of the training images have up to {count:,} objects")
