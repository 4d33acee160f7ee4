"""What the RPN and the head are taught on one image. Boxes are in cells."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rcnn.pipeline.boxes import MAX_LOG_GROWTH, area, clip, decode, pairwise_iou
from rcnn.pipeline.data.labels import Objects
from rcnn.pipeline.learning.examples import MAX_PAIRS, best_match, class_overlaps
from rcnn.pipeline.learning.fitting import JITTERED_REGIONS
from rcnn.pipeline.networks.network import Network, Scene, cell_centres
from rcnn.pipeline.networks.whitening import WIDTHS
from rcnn.pipeline.settings.frugal import Preset

CELLS_PER_OBJECT = 9
MAX_OBJECTS = 1000  # that one step teaches the RPN; a map has about as many cells
# The head's regions. Their total is a multiple of ROUNDING: each new shape costs a compilation.
RPN_REGIONS = 32  # and one more for each object
MAX_RPN_REGIONS = 256
SEARCH_REGIONS = 6
ROUNDING = 16
JITTER = np.array([0.12, 0.12, 0.24, 0.24], np.float32)  # standard deviations of the offsets
TARGET_IOUS = 0.35, 0.85  # between these, a class's target rises from 0 to 1
REFINED_IOU = 0.4  # regions over this learn their object's box
IGNORED_IOU = 0.5  # regions over this with a difficult object teach nothing
HEAD_WEIGHT = 1 / 16  # of one region


def rpn_loss(scene: Scene, objects: Objects, usual_count: float) -> Tensor:
    """Each object's best cells learn its box, and every cell's score learns its own box's IoU.

    `usual_count`, the mean number of objects in a training image, steadies the loss's scale.
    """
    centres, boxes = cell_centres(*scene.deep.shape[:2]).numpy(), objects.boxes[~objects.difficult]
    taught = boxes[: min(MAX_OBJECTS, MAX_PAIRS // len(centres))]
    cells, owners, overlaps = assign(centres, scene.boxes.numpy(force=True), taught)
    targets = np.zeros(len(centres), np.float32)
    targets[cells] = overlaps
    loss = focal_losses(scene.logits, targets, 2).sum()
    loss = loss + giou_losses(scene.boxes[cells], boxes[owners]).sum()
    return loss * (4 / (len(cells) + CELLS_PER_OBJECT * max(usual_count, 1)))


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
    preset: Preset,
    random: np.random.Generator,
) -> Tensor:
    """Classes and boxes, on the RPN's best regions, some `searched` ones and jittered objects."""
    counted = objects[~objects.difficult]
    regions = _sample_regions(scene, counted.boxes, searched, random)
    kept = random.random((len(regions), WIDTHS[-1]), np.float32) > preset.mean_dropout
    dropout = torch.from_numpy(kept).to(scene.deep) / (1 - preset.mean_dropout)
    _, logits, offsets = network.judge(scene, torch.from_numpy(regions).to(scene.boxes), dropout)

    overlaps, matches = best_match(regions, counted.boxes)
    hard = best_match(regions, objects.boxes[objects.difficult])[0]
    teaches = hard < np.maximum(overlaps, IGNORED_IOU)
    by_class = class_overlaps(regions, counted, range(logits.shape[1]))
    targets = np.interp(by_class, TARGET_IOUS, (0, 1))
    loss = focal_losses(logits, targets, 1.5)[np.flatnonzero(teaches)].sum()
    rows = np.flatnonzero(teaches & (overlaps > REFINED_IOU))
    refined = _refined(regions[rows], offsets[rows])
    return (
        loss + preset.box_weight * giou_losses(refined, counted.boxes[matches[rows]]).sum()
    ) * HEAD_WEIGHT


def _sample_regions(
    scene: Scene, boxes: np.ndarray, searched: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    rows, columns = scene.deep.shape[:2]
    chosen = boxes[np.resize(random.permutation(len(boxes)), JITTERED_REGIONS * bool(len(boxes)))]
    jitter = JITTER * random.standard_normal(chosen.shape, np.float32)
    others = np.vstack([decode(chosen, jitter), random.permutation(searched)[:SEARCH_REGIONS]])
    others = clip(others, columns, rows)
    others = others[area(others) > 0]
    count = min(RPN_REGIONS + len(boxes), MAX_RPN_REGIONS)
    return np.vstack([others, scene.proposals(count + -(count + len(others)) % ROUNDING)])


def _refined(regions: np.ndarray, offsets: Tensor) -> Tensor:
    """`boxes.decode`, with a gradient."""
    low, high = torch.from_numpy(regions).to(offsets).chunk(2, dim=1)
    shift, growth = offsets.chunk(2, dim=1)
    centre = (low + high) / 2 + shift * (high - low)
    half = (high - low) / 2 * growth.clamp(max=MAX_LOG_GROWTH).exp()
    return torch.cat([centre - half, centre + half], dim=1)


def focal_losses(logits: Tensor, targets: np.ndarray, focus: float) -> Tensor:
    """Quality focal loss (Li et al. 2020): cross-entropy, weighted by how far off a score is."""
    wanted = torch.from_numpy(targets).to(logits)
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return entropy * (logits.sigmoid() - wanted).abs() ** focus


def giou_losses(boxes: Tensor, targets: np.ndarray) -> Tensor:
    """One minus the generalised IoU (Rezatofighi et al. 2019) of each pair, shape (n,)."""
    low, high = boxes.chunk(2, dim=1)
    target_low, target_high = torch.from_numpy(targets).to(boxes).chunk(2, dim=1)
    sides = torch.stack(
        [
            high - low,
            target_high - target_low,
            (high.minimum(target_high) - low.maximum(target_low)).clamp(min=0),
            high.maximum(target_high) - low.minimum(target_low),
        ]
    )
    own, target, shared, hull = torch.mul(*sides.unbind(2))
    union = own + target - shared
    return 2 - shared / union - union / hull
