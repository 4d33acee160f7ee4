"""The default method in a graph: `Backbone` and then `Describer`, with the RPN's regions alone."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from rcnn.pipeline.boxes import area, decode
from rcnn.pipeline.detection.describing import (
    BLOCK,
    REGIONS_AT_ONCE,
    SAME_REGION_IOU,
    Describer,
    moved_count,
)
from rcnn.pipeline.exporting.deciding import allowance
from rcnn.pipeline.exporting.graph import Array
from rcnn.pipeline.exporting.resizing import like_pillow
from rcnn.pipeline.exporting.selecting import in_batches, nms
from rcnn.pipeline.exporting.tiling import by_tiles, grid
from rcnn.pipeline.exporting.tracing import Free, trace
from rcnn.pipeline.feature_map import MAX_CODE, MIN_RANGE
from rcnn.pipeline.networks.backbone import Backbone, shrink
from rcnn.pipeline.networks.network import (
    EDGES,
    FINE,
    POOLED,
    RPN_NMS_IOU,
    Network,
    Scene,
    surroundings,
)
from rcnn.pipeline.networks.whitening import WIDTHS
from rcnn.pipeline.resolution import CELL, MAX_WHOLE

ROWS, COLUMNS = Free(9), Free(11)


def describe(backbone: Backbone, head: Describer, image: Array) -> dict[str, Array]:
    """What `Describer` returns."""
    scene = _survey(backbone, head, image)
    frame: Array = scene.frame
    corner = frame[[2, 3, 2, 3]]
    count = allowance(head.rules.rpn_boxes, head.rules.pixels, image.shape[1], image.shape[0])
    boxes: Array = scene.boxes.clip(0, corner)
    regions = boxes[nms(boxes, scene.logits, RPN_NMS_IOU, count)]

    judge = _judge(head.network, scene)
    vectors, logits, offsets = judge(regions)
    moved = decode(regions, offsets).clip(0, corner)
    moved = np.where(area(moved)[:, None] > 0, moved, regions)
    moved = moved[nms(moved, logits.max(axis=1), SAME_REGION_IOU, moved_count(moved.shape[0]))]
    moved_vectors, _, moved_offsets = judge(moved)
    return {
        "regions": np.concatenate([regions, moved]) * (1 / corner),
        "vectors": np.concatenate([vectors, moved_vectors]).astype(np.float16),
        "offsets": np.concatenate([offsets, moved_offsets]),
    }


def _survey(backbone: Backbone, head: Describer, image: Array) -> Scene:
    graph = image.graph
    rows, columns = layout = grid(backbone.resolution, image.shape[1], image.shape[0])
    pixels = like_pillow(image, columns.cells * CELL, rows.cells * CELL)
    # With the cells as axes of their own, torch knows that the sides are whole numbers of them.
    pixels = pixels.reshape(rows.cells, CELL, columns.cells, CELL, 3)
    shape = ROWS, CELL, COLUMNS, CELL, 3

    def flat(cells: Tensor) -> Tensor:
        return cells.flatten(2, 3).flatten(0, 1)

    def survey(codes: Tensor, steps: Tensor, cells: Tensor) -> tuple[Tensor, ...]:
        return head.network.survey(head.whitening(codes, steps, shrink(flat(cells), CELL)))[:-1]

    tap = trace(graph, backbone.model, lambda cells: [backbone.model(flat(cells)[None])[0]], shape)
    values = by_tiles(pixels, layout, lambda tile: tap(tile)[0])
    # The head learned from maps of one byte a value; see `FeatureMap`.
    steps = np.maximum(np.maximum(values.max(0), -values.min(0)).max(0), MIN_RANGE) / MAX_CODE
    channels = len(head.whitening.mean)
    surveyed = trace(graph, head, survey, (ROWS, COLUMNS, channels), [channels], shape)
    return Scene(*surveyed(np.rint(values / steps), steps, pixels))


def _judge(network: Network, scene: Array) -> Callable[[Array], list[Array]]:
    """`Describer._judge` on this scene."""

    def verdicts(
        local: Tensor, fine: Tensor, deep: Tensor, frame: Tensor, corner: Tensor, regions: Tensor
    ) -> tuple[Tensor, ...]:
        unused = frame  # the RPN's logits and boxes
        return tuple(
            network.judge(Scene(local, fine, deep, unused, unused, frame, corner), regions)
        )

    maps = [(ROWS, COLUMNS, width) for width in (POOLED, EDGES, WIDTHS[-1])]
    traced = trace(scene.frame.graph, network, verdicts, *maps, [4], [2], (Free(5), 4))

    def run(regions: Array) -> list[Array]:
        start, end = surroundings(regions, scene.frame)
        local, fine, deep = (
            cells[start[1] * parts : end[1] * parts, start[0] * parts : end[0] * parts]
            for cells, parts in ((scene.local, 1), (scene.fine, FINE), (scene.deep, 1))
        )
        return traced(local, fine, deep, scene.frame, start, regions)

    def judge(regions: Array) -> list[Array]:
        rows, columns = scene.deep.shape[0], scene.deep.shape[1]
        places = ((regions[:, :2] + regions[:, 2:]) // (2 * BLOCK)).astype(int)
        blocks = (places[:, 1] * columns + places[:, 0]) * (rows * columns > MAX_WHOLE)
        return in_batches(run, regions, REGIONS_AT_ONCE, blocks)

    return judge
