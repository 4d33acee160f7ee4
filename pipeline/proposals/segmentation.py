"""Graph-based segmentation (Felzenszwalb and Huttenlocher 2004) of a 4-connected pixel grid.

The kernels index with unsigned integers, which spares Numba its test for a negative index.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

STEPS = 4  # an edge's weight is rounded to a quarter of a grey level, to allow a counting sort
NO_EDGE = 442 * STEPS  # just above the distance from black to white, 255 * sqrt(3)


@dataclass(frozen=True)
class PixelGraph:
    """Edge 2p joins pixel p to the next on its right, and edge 2p + 1 to the one below it."""

    height: int
    width: int
    edges: np.ndarray  # (n_edges,) uint32, by rising weight and then by number
    ends: np.ndarray  # (NO_EDGE,) uint32: where in `edges` each weight's run ends


@dataclass(frozen=True)
class Segments:
    """Connected segments, numbered from 0 in the reading order of their first pixels."""

    labels: np.ndarray  # (height, width) uint32
    sizes: np.ndarray  # (n,) int32, in pixels
    boxes: np.ndarray  # (n, 4) int32
    neighbours: np.ndarray  # (n_pairs, 2) uint32: each touching pair once, lower first, sorted


def pixel_graph(planes: np.ndarray) -> PixelGraph:
    """Weigh edges by the Euclidean distance of colours; `planes` is (3, height, width) uint8."""
    _, height, width = planes.shape
    weights = np.full((2, height * width), NO_EDGE, np.uint16)
    for row, step in zip(weights, (1, width), strict=True):
        _distances(planes.reshape(3, -1), step, row)
    weights[0, width - 1 :: width] = NO_EDGE
    edges, ends = np.empty(weights.size, np.uint32), np.zeros(NO_EDGE + 1, np.uint32)
    _sort_edges(weights, edges, ends)
    return PixelGraph(height, width, edges[: ends[-2]], ends[:-1])


def segment(graph: PixelGraph, k: float, min_size: int) -> Segments:
    """Cut an image into segments.

    Args:
        graph: from `pixel_graph`; one serves any number of calls.
        k: higher gives fewer and larger segments. An edge joins two segments if, for both, it
            weighs no more than the heaviest edge that built the segment plus k / size.
        min_size: a segment with fewer pixels then joins a neighbour, across its lightest edge.
    """
    count = graph.height * graph.width
    parent, size = np.arange(count, dtype=np.uint32), np.ones(count, np.int32)
    limit = np.full(count, k * STEPS, np.float32)
    borders = np.empty((len(graph.edges), 2), np.uint32)
    n_borders = _join_alike(graph.edges, graph.ends, graph.width, parent, size, limit, borders)
    n_borders, n = _join_small(borders[:n_borders], min_size, parent, size)

    labels = np.empty((graph.height, graph.width), np.uint32)
    sizes, boxes = np.empty(n, np.int32), np.empty((n, 4), np.int32)
    _number(parent, size, labels, sizes, boxes)
    first, second = labels.ravel().take(borders[:n_borders].T).astype(np.int64)
    pairs = np.sort((np.minimum(first, second) * n + np.maximum(first, second))[first != second])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return Segments(labels, sizes, boxes, np.stack(np.divmod(pairs, n), axis=1).astype(np.uint32))


@njit(nogil=True, cache=True)
def _distances(flat: np.ndarray, step: int, out: np.ndarray) -> None:
    """Weigh the edge from each pixel to the one `step` further on, where there is one."""
    for p in range(len(out) - step):
        q = np.uint64(p + step)
        d0 = np.float32(flat[0, p]) - np.float32(flat[0, q])
        d1 = np.float32(flat[1, p]) - np.float32(flat[1, q])
        d2 = np.float32(flat[2, p]) - np.float32(flat[2, q])
        out[p] = np.sqrt(d0 * d0 + d1 * d1 + d2 * d2) * np.float32(STEPS) + np.float32(0.5)


@njit(nogil=True, cache=True)
def _sort_edges(weights: np.ndarray, edges: np.ndarray, ends: np.ndarray) -> None:
    for p in range(weights.shape[1]):
        ends[weights[0, p]] += 1
        ends[weights[1, p]] += 1
    start = 0
    for weight in range(len(ends)):
        start, ends[weight] = start + ends[weight], start
    for p in range(weights.shape[1]):
        for down in range(2):
            weight = weights[down, p]
            edges[ends[weight]] = 2 * p + down
            ends[weight] += 1


@njit(nogil=True, cache=True)
def _root(parent: np.ndarray, pixel: np.uint32) -> np.uint32:
    # Most paths are short, and two steps taken blindly cost less than one mispredicted branch.
    root = parent[parent[pixel]]
    while parent[root] != root:
        root = parent[root]
    parent[pixel] = root
    return root


@njit(nogil=True, cache=True, error_model="numpy")
def _join_alike(
    edges: np.ndarray,
    ends: np.ndarray,
    width: int,
    parent: np.ndarray,
    size: np.ndarray,
    limit: np.ndarray,
    borders: np.ndarray,
) -> int:
    """Join segments, list the refused edges in `borders`, and return their number."""
    k, start, refused = limit[0], 0, 0
    for weight in range(len(ends)):
        level = np.float32(weight)
        for i in range(start, ends[weight]):
            edge = edges[np.uint32(i)]
            a = _root(parent, np.uint32(edge >> 1))
            b = _root(parent, np.uint32((edge >> 1) + (width if edge & 1 else 1)))
            if a == b:
                continue
            if level <= limit[a] and level <= limit[b]:
                large, small = (a, b) if size[a] >= size[b] else (b, a)
                parent[small] = large
                size[large] += size[small]
                limit[large] = level + k / np.float32(size[large])
            else:
                borders[refused, 0], borders[refused, 1] = a, b
                refused += 1
        start = ends[weight]
    return refused


@njit(nogil=True, cache=True)
def _join_small(
    borders: np.ndarray, min_size: int, parent: np.ndarray, size: np.ndarray
) -> tuple[int, int]:
    """Join small segments, and return the numbers of borders and of segments that are left."""
    kept = 0
    for i in range(len(borders)):
        a, b = _root(parent, borders[i, 0]), _root(parent, borders[i, 1])
        large, small = (a, b) if size[a] >= size[b] else (b, a)
        if a != b and size[small] < min_size:
            parent[small] = large
            size[large] += size[small]
        else:
            borders[kept, 0], borders[kept, 1] = a, b
            kept += a != b
    roots = 0
    for p in range(len(parent)):
        roots += parent[p] == p
    return kept, roots


@njit(nogil=True, cache=True)
def _number(
    parent: np.ndarray, size: np.ndarray, labels: np.ndarray, sizes: np.ndarray, boxes: np.ndarray
) -> None:
    """Fill the last three arrays. Once a root is numbered, its `size` holds -1 - label."""
    height, width = labels.shape
    count = 0
    for y in range(height):
        for x in range(width):
            root = _root(parent, np.uint32(y * width + x))
            if size[root] > 0:
                sizes[count], size[root] = size[root], -1 - count
                boxes[count, 0], boxes[count, 1], boxes[count, 2] = x, y, x + 1
                count += 1
            label = np.uint32(-1 - size[root])
            labels[y, x] = label
            boxes[label, 0] = min(boxes[label, 0], x)
            boxes[label, 2] = max(boxes[label, 2], x + 1)
            boxes[label, 3] = y + 1
