"""Which regions and anchors a step learns from."""

import numpy as np

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.learning.examples import MAX_PAIRS, best_match
from rcnn.pipeline.settings.papers import PaperFinetune, Rpn


def draw(
    is_object: np.ndarray,
    is_background: np.ndarray,
    count: int,
    share: float,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of objects, up to `share` of `count`, and of background to fill it. None is drawn
    twice, so there may be fewer."""
    objects = random.permutation(np.flatnonzero(is_object))[: max(1, round(count * share))]
    return objects, random.permutation(np.flatnonzero(is_background))[: count - len(objects)]


def sample_regions(
    proposals: np.ndarray, objects: Objects, settings: PaperFinetune, random: np.random.Generator
) -> tuple[np.ndarray, Objects]:
    """Regions to learn from, and the object that each of the first ones lies on.

    The rest are background. The objects' own boxes are candidates too. Regions on a difficult
    object are left out.
    """
    counted = objects[~objects.difficult]
    regions = np.vstack([counted.boxes, proposals])
    overlaps, matches = best_match(regions, counted.boxes)
    is_object = overlaps >= settings.object_iou
    is_hard = best_match(regions, objects.boxes[objects.difficult])[0] >= settings.object_iou
    is_background = ~is_object & ~is_hard & (overlaps >= settings.background_iou)
    on, off = draw(is_object, is_background, settings.regions, settings.object_share, random)
    return regions[np.concatenate([on, off])], counted[matches[on]]


def sample_anchors(
    anchors: np.ndarray,
    size: tuple[int, int],
    objects: Objects,
    settings: Rpn,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices of positive and of negative anchors, and each positive's box; all in pixels.

    Anchors that cross the image's edge are left out. Each object also gets the anchors that
    overlap it most, if any does.
    """
    inside = np.flatnonzero(
        (anchors[:, :2] >= 0).all(axis=1) & (anchors[:, 2:] <= size).all(axis=1)
    )
    anchors, boxes = anchors[inside], objects.boxes[~objects.difficult]
    overlaps, matches = best_match(anchors, boxes)
    is_object = overlaps >= settings.positive_iou
    step = max(1, MAX_PAIRS // max(1, len(anchors)))
    for start in range(0, len(boxes), step):
        iou = pairwise_iou(anchors, boxes[start : start + step])
        is_object |= ((iou == iou.max(axis=0, initial=0)) & (iou > 0)).any(axis=1)
    hard = best_match(anchors, objects.boxes[objects.difficult])[0]
    is_background = ~is_object & (np.maximum(overlaps, hard) < settings.negative_iou)
    on, off = draw(is_object, is_background, settings.anchors, 0.5, random)
    return inside[on], inside[off], boxes[matches[on]]
