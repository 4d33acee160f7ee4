"""What the RPN and the head are taught on one image. Boxes are in cells.

The losses and their gradients are numpy's work. They are many small operations, on each of which
torch and autograd would add their overhead.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rcnn.pipeline.boxes import MAX_LOG_GROWTH, area, clip, decode, pairwise_iou
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.detection.calibration import sigmoid
from rcnn.pipeline.learning.examples import MAX_PAIRS, best_match, class_overlaps
from rcnn.pipeline.learning.fitting import JITTERED_REGIONS
from rcnn.pipeline.networks.network import Network, Scene, cell_centres
from rcnn.pipeline.networks.whitening import WIDTHS

CELLS_PER_OBJECT = 9
MAX_OBJECTS = 1000  # that one step teaches the RPN; a map has about as many cells
# The head's regions. Their total is a multiple of ROUNDING: each new shape costs a compilation.
USUAL_REGIONS = 40  # and two more for each object; the RPN's fill them up
FEW_JITTERED = 16  # or four for each object, up to JITTERED_REGIONS
MAX_REGIONS = 288
SEARCH_REGIONS = 6
ROUNDING = 16
JITTER = np.array([0.12, 0.12, 0.24, 0.24], np.float32)  # standard deviations of the offsets
TARGET_IOUS = 0.35, 0.85  # between these, a class's target rises from 0 to 1
REFINED_IOU = 0.4  # regions over this learn their object's box
IGNORED_IOU = 0.5  # regions over this with a difficult object teach nothing
HEAD_WEIGHT = 0.15  # of one region
BOX_WEIGHT = 2  # of its box, against its classes

Sloped = tuple[np.ndarray, np.ndarray]  # losses, and their gradients by what the network gave


class Loss(NamedTuple):
    value: float
    outputs: list[Tensor]  # of the network
    gradients: list[Tensor]  # by each of those

    @staticmethod
    def of(weight: float, value: float, *pairs: tuple[Tensor, np.ndarray]) -> "Loss":
        gradients = [torch.from_numpy(weight * array).to(output) for output, array in pairs]
        return Loss(float(weight * value), [output for output, _ in pairs], gradients)


def rpn_loss(scene: Scene, objects: Objects, usual_count: float) -> Loss:
    """Each object's best cells learn its box, and every cell's score learns its own box's IoU.

    `usual_count`, the mean number of objects in a training image, steadies the loss's scale.
    """
    centres, boxes = cell_centres(*scene.deep.shape[:2]).numpy(), objects.boxes[~objects.difficult]
    taught = boxes[: min(MAX_OBJECTS, MAX_PAIRS // len(centres))]
    guesses = scene.boxes.numpy(force=True)
    cells, owners, overlaps = assign(centres, guesses, taught)
    targets = np.zeros(len(centres), np.float32)
    targets[cells] = overlaps
    focal, by_logits = focal_losses(scene.logits.numpy(force=True), targets, 2)
    by_boxes = np.zeros_like(guesses)
    giou, by_boxes[cells] = giou_losses(guesses[cells], boxes[owners])
    weight = 4 / (len(cells) + CELLS_PER_OBJECT * max(usual_count, 1))
    pairs = (scene.logits, by_logits), (scene.boxes, by_boxes)
    return Loss.of(weight, focal.sum() + giou.sum(), *pairs)


def assign(
    centres: np.ndarray, guesses: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positive cells, each one's box, and the IoU of the cell's guess with that box.

    A box takes the cells on it with the best IoU times nearness to its centre. Any box, however
    small, lies on a cell. A cell that two boxes want goes to the one that it suits more.
    """
    overlaps = pairwise_iou(boxes, guesses)
    sizes = (boxes[:, 2:] - boxes[:, :2]).T[:, :, None]
    away = np.abs(centres.T[:, None] - (boxes[:, :2] + boxes[:, 2:]).T[:, :, None] / 2)
    nearness = np.exp(-4 * np.square(away / np.maximum(sizes, 1.5)).sum(axis=0))
    merit = (overlaps + 0.02) * nearness * (away <= sizes / 2 + 0.5).all(axis=0)
    last = min(CELLS_PER_OBJECT, len(centres))
    merit[merit < np.partition(merit, -last, axis=1)[:, -last, None]] = 0
    cells = np.flatnonzero(merit.any(axis=0))
    owners = merit[:, cells].argmax(axis=0) if len(cells) else cells
    return cells, owners, overlaps[owners, cells]


def head_loss(
    network: Network,
    scene: Scene,
    objects: Objects,
    searched: np.ndarray,
    dropout: float,
    random: np.random.Generator,
) -> Loss:
    """Classes and boxes, on the RPN's best regions, some `searched` ones and jittered objects.

    `dropout` is the share of the channels of their means that is hidden.
    """
    counted = objects[~objects.difficult]
    regions = _sample_regions(scene, counted.boxes, searched, random)
    kept = random.random((len(regions), WIDTHS[-1]), np.float32) > dropout
    gains = torch.from_numpy(kept).to(scene.deep) / (1 - dropout)
    _, logits, offsets = network.judge(scene, torch.from_numpy(regions).to(scene.boxes), gains)

    overlaps, matches = best_match(regions, counted.boxes)
    hard = best_match(regions, objects.boxes[objects.difficult])[0]
    teaches = hard < np.maximum(overlaps, IGNORED_IOU)
    by_class = class_overlaps(regions, counted, range(logits.shape[1]))
    targets = np.interp(by_class, TARGET_IOUS, (0, 1))
    focal, by_logits = focal_losses(logits.numpy(force=True), targets, 1.5)
    rows = np.flatnonzero(teaches & (overlaps > REFINED_IOU))
    by_offsets = np.zeros_like(regions)
    giou, by_offsets[rows] = offset_losses(
        regions[rows], offsets.numpy(force=True)[rows], counted.boxes[matches[rows]]
    )
    pairs = (logits, by_logits * teaches[:, None]), (offsets, BOX_WEIGHT * by_offsets)
    return Loss.of(HEAD_WEIGHT, focal[teaches].sum() + BOX_WEIGHT * giou.sum(), *pairs)


def _sample_regions(
    scene: Scene, boxes: np.ndarray, searched: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    rows, columns = scene.deep.shape[:2]
    jittered = np.clip(4 * len(boxes), FEW_JITTERED, JITTERED_REGIONS) * bool(len(boxes))
    chosen = boxes[np.resize(random.permutation(len(boxes)), jittered)]
    jitter = JITTER * random.standard_normal(chosen.shape, np.float32)
    others = np.vstack([decode(chosen, jitter), random.permutation(searched)[:SEARCH_REGIONS]])
    others = clip(others, columns, rows)
    others = others[area(others) > 0]
    count = min(USUAL_REGIONS + 2 * len(boxes), MAX_REGIONS)
    return np.vstack([others, scene.proposals(count + -count % ROUNDING - len(others))])


def focal_losses(logits: np.ndarray, targets: np.ndarray, focus: float) -> Sloped:
    """Quality focal loss (Li et al. 2020): cross-entropy, weighted by how far off a score is."""
    scores = sigmoid(logits)
    entropy, error = np.logaddexp(0, logits) - targets * logits, scores - targets
    lesser = np.abs(error) ** (focus - 1)
    slopes = error**2 + focus * entropy * scores * (1 - scores)
    return entropy * lesser * np.abs(error), np.sign(error) * lesser * slopes


def giou_losses(boxes: np.ndarray, targets: np.ndarray) -> Sloped:
    """One minus the generalised IoU (Rezatofighi et al. 2019) of each pair."""
    low, high, target_low, target_high = boxes[:, :2], boxes[:, 2:], targets[:, :2], targets[:, 2:]
    sides = high - low
    shared_sides = np.maximum(np.minimum(high, target_high) - np.maximum(low, target_low), 0)
    hull_sides = np.maximum(high, target_high) - np.minimum(low, target_low)
    shared, hull = (both[:, :1] * both[:, 1:] for both in (shared_sides, hull_sides))
    union = (area(boxes) + area(targets))[:, None] - shared

    # Moving an edge outwards adds the other side's length to the box's area, and to the hull's or
    # to the shared one.
    by_union = shared / union**2 - 1 / hull
    own = by_union * sides[:, ::-1]
    inside = -(1 / union + by_union) * shared_sides[:, ::-1] * (shared_sides > 0)
    outside = union / hull**2 * hull_sides[:, ::-1]
    by_low = -own - np.where(low > target_low, inside, outside)
    by_high = own + np.where(high < target_high, inside, outside)
    return (2 - shared / union - union / hull)[:, 0], np.hstack([by_low, by_high])


def offset_losses(regions: np.ndarray, offsets: np.ndarray, targets: np.ndarray) -> Sloped:
    """`giou_losses` of the regions once the offsets have moved them."""
    moved = decode(regions, offsets)
    losses, by_edges = giou_losses(moved, targets)
    by_low, by_high = by_edges[:, :2], by_edges[:, 2:]
    by_shift = (by_low + by_high) * (regions[:, 2:] - regions[:, :2])
    by_growth = (by_high - by_low) * (moved[:, 2:] - moved[:, :2]) / 2
    return losses, np.hstack([by_shift, by_growth * (offsets[:, 2:] < MAX_LOG_GROWTH)])
