"""Faster R-CNN in a graph: `PaperDescriber`, for a network with an RPN."""

import numpy as np
from torch import Tensor

from rcnn.pipeline.boxes import decode
from rcnn.pipeline.exporting.deciding import frame
from rcnn.pipeline.exporting.graph import Array
from rcnn.pipeline.exporting.resizing import like_opencv
from rcnn.pipeline.exporting.selecting import in_batches, indices, nms, ranked
from rcnn.pipeline.exporting.tracing import Free, trace
from rcnn.pipeline.papers import resizing, rpn
from rcnn.pipeline.papers.describing import REGIONS_AT_ONCE, WHOLE, PaperDescriber
from rcnn.pipeline.papers.pooling import windows
from rcnn.pipeline.settings.papers import PaperMaps


def describe(describer: PaperDescriber, image: Array) -> dict[str, Array]:
    """What `describer` returns."""
    graph, network = image.graph, describer.network
    maps, convolutions, proposer = network.maps, network.convolutions, network.rpn
    assert proposer

    def survey(pixels: Tensor) -> list[Tensor]:
        cells = convolutions(pixels[None])
        cells = cells.half().float() if maps.cache else cells
        return [cells, *proposer.guess(cells)]

    names: list[str] = []

    def verdicts(pool5: Tensor) -> list[Tensor]:
        kept = describer.judge(pool5)
        names[:] = kept
        return list(kept.values())

    size = scaled_size(image.shape[1], image.shape[0], maps)
    surveyed = trace(graph, describer, survey, (Free(131), Free(173), 3))
    # The reshaping tells the rank, without which a transformer's shapes are wrongly inferred.
    cells, logits, offsets = surveyed(like_opencv(image, *size).reshape(size[1], size[0], 3))
    corner = frame(*size)
    boxes = decode(_anchors(proposer, cells), offsets).clip(0, corner)
    regions = _proposals(boxes, logits, proposer, describer.rules.features.rpn_boxes) * (1 / corner)

    inputs = convolutions.channels * sum(bins**2 for bins in maps.grids)
    judge = trace(graph, describer, verdicts, (Free(5), inputs))

    def run(batch: Array) -> list[Array]:
        pixels, inward = batch * corner - convolutions.first_centre, maps.pooling == "pyramid"
        under = windows(pixels, convolutions.stride, cells.shape[2], cells.shape[3], inward)
        return judge(np.hstack([pool_windows(cells, under, bins) for bins in maps.grids]))

    columns = in_batches(run, np.concatenate([regions, WHOLE]), REGIONS_AT_ONCE)  # so never none
    return {"regions": regions} | {n: c[:-1] for n, c in zip(names, columns, strict=True)}


def scaled_size(width: Array, height: Array, maps: PaperMaps) -> list[Array]:
    """`resizing.scaled_size`."""
    short, long = np.minimum(width, height), np.maximum(width, height)
    zoom = np.minimum(maps.scales[0] / short, maps.max_side / long)
    return [np.maximum(np.rint(s * zoom).astype(int), resizing.MIN_SIDE) for s in (width, height)]


def pool_windows(cells: Array, boxes: Array, bins: int) -> Array:
    """`pooling.pool_windows` for one grid.

    MaxRoiPool finds its bins in float32, and can overshoot by a cell; so each bin is given to it
    as a region of its own.
    """
    index = np.indices((bins, bins))[::-1].reshape(2, -1).T  # (x, y) of each bin, row by row
    start, sides = boxes[:, None, :2], (boxes[:, 2:] - boxes[:, :2])[:, None]
    first, last = start + index * sides // bins, start + ((index + 1) * sides - 1) // bins
    regions = np.concatenate([first[:, :, :1] * 0, first, last], axis=2).reshape(-1, 5)
    pooled = cells.then("MaxRoiPool", regions.astype(np.float32), pooled_shape=[1, 1])
    count = boxes.shape[0]
    return pooled.reshape(count, bins**2, -1).transpose(0, 2, 1).reshape(count, -1)


def _anchors(proposer: rpn.ProposalNetwork, cells: Array) -> Array:
    """`rpn.anchor_grid`: the first cell's anchors, moved to each cell."""
    columns = cells.shape[3]
    index = cells.graph.arange(cells.shape[2] * columns)
    shifts = cells.graph.lift(2 * [index % columns, index // columns], np.float32).T
    first = rpn.anchor_grid(proposer.settings, 1, 1, proposer.stride)
    return (shifts[:, None] * proposer.stride + first).reshape(-1, 4)


def _proposals(boxes: Array, logits: Array, proposer: rpn.ProposalNetwork, count: int) -> Array:
    """`Guesses.proposals`."""
    kept = indices((boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= rpn.MIN_SIDE)
    kept = kept[ranked(logits[kept], max(rpn.MIN_CANDIDATES, rpn.CANDIDATES_PER_BOX * count))]
    return boxes[kept[nms(boxes[kept], logits[kept], proposer.settings.nms_iou, count)]]
