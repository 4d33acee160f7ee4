"""Ranking, suppressing and batching rows in a graph."""

from collections.abc import Callable, Sequence

import numpy as np

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.exporting.graph import Array
from rcnn.pipeline.nms import VOTE_POWER

VOTING_AT_ONCE = 256  # boxes, each against all


def ranked(scores: Array, limit: Array = None) -> Array:
    """The indices of the highest scores, falling; of equal scores the earlier comes first."""
    count = scores.shape[0] if limit is None else np.minimum(scores.shape[0], limit)
    return scores.graph.node("TopK", [scores, count[None]], [scores.dtype, np.int64])[1]


def indices(mask: Array) -> Array:
    """`np.flatnonzero`."""
    return mask.then("NonZero", dtype=np.int64)[0]


def nms(boxes: Array, scores: Array, iou: float, limit: Array) -> Array:
    """`pipeline.nms.nms`."""
    options = [limit], np.array([iou], np.float32)
    return boxes[None].then("NonMaxSuppression", scores[None, None], *options, dtype=np.int64)[:, 2]


def soft_nms(
    boxes: Array,
    scores: Array,
    overlaps: tuple[float, float],
    groups: Array,
    limit: Array,
    min_score: float,
) -> tuple[Array, Array]:
    """`pipeline.nms.soft_nms`, for float64 scores."""
    graph, (low, high) = boxes.graph, overlaps

    def step(_: Array, left: Array, kept: Array, faded: Array) -> list[Array]:
        best = left.argmax()[None]
        rivals = indices((groups == groups[best]) & (left > min_score))
        overlap: Array = pairwise_iou(boxes[best], boxes[rivals])[0].astype(float)
        share = ((high - overlap) / (high - low)).clip(0, 1) if high > low else overlap <= low
        lowered = left.then("ScatterElements", rivals, left[rivals] * share * (rivals != best))
        return [lowered, np.concatenate([kept, best]), np.concatenate([faded, left[best]])]

    def going(left: Array, *_: Array) -> Array:
        return np.concatenate([left, [0.0]]).max(0) > min_score

    _, kept, faded = graph.loop(limit, step, scores, np.zeros(0, int), np.zeros(0), going=going)
    return kept, faded


def votes(boxes: Array) -> Array:
    """`pipeline.nms.votes`, for at least one box."""
    [found] = in_batches(
        lambda some: [(pairwise_iou(some, boxes) ** VOTE_POWER).sum(1)], boxes, VOTING_AT_ONCE
    )
    return np.maximum(found, 1)  # a box with no area has no IoU with itself


def in_batches(
    run: Callable[[Array], Sequence[Array]], rows: Array, size: int, groups: Array = None
) -> list[Array]:
    """The columns that `run` gives for at least one row, from batches of up to `size` rows.

    With `groups`, a number for each row, no batch mixes two of them.
    """
    graph, count = rows.graph, rows.shape[0]
    places = graph.arange(count)
    groups = places * 0 if groups is None else groups
    order = ranked(-groups)
    is_first = (places % size == 0) | (groups[order] != groups[order[places - 1]])
    edges: Array = np.concatenate([indices(is_first), count[None]])
    return [
        column[ranked(-order)]
        for column in graph.joined(
            edges.shape[0] - 1, lambda index: run(rows[order[edges[index] : edges[index + 1]]])
        )
    ]
