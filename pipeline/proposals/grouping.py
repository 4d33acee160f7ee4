"""Hierarchical grouping (Uijlings et al. 2013, algorithm 1): merge the most similar neighbours."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from rcnn.pipeline.proposals.segmentation import Segments

# Histograms are compared as whole shares of UNIT: integer sums vectorise, and give the same
# result on every processor.
UNIT = 2**15 - 1
GONE = -1.0  # the score of a pair that no longer exists; every similarity is higher


@dataclass(frozen=True)
class Hierarchy:
    """The 2n - 1 regions that n segments give: the segments, then the merges in order."""

    boxes: np.ndarray  # (2n - 1, 4) int32
    sizes: np.ndarray  # (2n - 1,) int32, in pixels
    parents: np.ndarray  # (2n - 1,) int32: what each was merged into; the last is its own


def group(segments: Segments, counts: np.ndarray, similarity: str) -> Hierarchy:
    """Merge touching regions until one is left. Of equal pairs, the first listed goes first.

    Args:
        segments: where to start.
        counts: (n, n_bins) int32; three channels' colour histograms fill the first half of a
            row, and their texture histograms the second.
        similarity: the terms to add up, as letters: Colour, Texture, Size and Fill.
    """
    n, half = len(segments.sizes), counts.shape[1] // 2
    start, stop = 0 if "C" in similarity else half, 2 * half if "T" in similarity else half
    shares = np.empty((2 * n - 1, stop - start), np.int16)
    _normalise(counts, start, segments.sizes, shares)
    boxes, sizes = np.empty((2 * n - 1, 4), np.int32), np.empty(2 * n - 1, np.int32)
    boxes[:n], sizes[:n] = segments.boxes, segments.sizes
    parents = np.full(2 * n - 1, 2 * n - 2, np.int32)

    owners = segments.neighbours.flatten()
    leaves = 1 << len(segments.neighbours).bit_length()
    _merge_all(
        shares,
        boxes,
        sizes,
        parents,
        ("S" in similarity) / segments.labels.size,
        ("F" in similarity) / segments.labels.size,
        owners,
        np.full(2 * n - 1, -1, np.int32),
        np.empty(len(owners), np.int32),
        np.full(2 * n - 1, -1, np.int32),
        np.full(2 * leaves, GONE),
    )
    return Hierarchy(boxes, sizes, parents)


@njit(nogil=True, cache=True, error_model="numpy")
def _normalise(counts: np.ndarray, start: int, sizes: np.ndarray, shares: np.ndarray) -> None:
    for row in range(len(counts)):
        factor = np.float32(UNIT / 3 / sizes[row])
        for i in range(shares.shape[1]):
            shares[row, i] = np.float32(counts[row, np.uint64(start + i)]) * factor + np.float32(
                0.5
            )


@njit(nogil=True, cache=True, error_model="numpy")
def _merge_all(
    shares: np.ndarray,
    boxes: np.ndarray,
    sizes: np.ndarray,
    parents: np.ndarray,
    size_weight: float,
    fill_weight: float,
    owners: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    seen: np.ndarray,
    tree: np.ndarray,
) -> None:
    """Fill the merged regions' rows of the first four arrays.

    Pair p has the ends 2p and 2p + 1, and `owners` gives the region at each end. A region's ends
    form a list, which starts at `heads[region]` and goes on through `links`. `tree` is a
    tournament: its second half holds the pairs' scores, and node i the higher of 2i and 2i + 1.
    """
    leaves = len(tree) // 2
    for end in range(len(owners)):
        links[end], heads[owners[end]] = heads[owners[end]], end
        if end & 1:
            a, b = owners[end - 1], owners[end]
            _set_score(tree, end // 2, _score(shares, boxes, sizes, size_weight, fill_weight, a, b))

    for region in range(len(sizes) // 2 + 1, len(sizes)):
        node = 1
        while node < leaves:
            node = 2 * node + (tree[2 * node] < tree[2 * node + 1])
        new, a, b = np.uint32(region), owners[2 * (node - leaves)], owners[2 * (node - leaves) + 1]
        parents[a] = parents[b] = new
        sizes[new] = sizes[a] + sizes[b]
        for axis in range(2):
            boxes[new, axis] = min(boxes[a, axis], boxes[b, axis])
            boxes[new, axis + 2] = max(boxes[a, axis + 2], boxes[b, axis + 2])
        part = np.int32((np.int64(sizes[a]) << 15) // sizes[new])
        for i in range(shares.shape[1]):
            step = np.int32(part * (shares[a, i] - shares[b, i]) + (1 << 14))
            shares[new, i] = shares[b, i] + (step >> 15)

        seen[a] = seen[b] = seen[new] = new
        for old in (a, b):
            following = heads[old]
            while following >= 0:
                end, following = following, links[following]
                if tree[leaves + end // 2] == GONE:
                    continue
                other, score = owners[end ^ 1], GONE
                if seen[other] != new:  # else the pair is now inside the region, or a repeat
                    seen[other] = owners[end] = new
                    links[end], heads[new] = heads[new], end
                    score = _score(shares, boxes, sizes, size_weight, fill_weight, new, other)
                _set_score(tree, end // 2, score)


@njit(nogil=True, cache=True, error_model="numpy")
def _score(
    shares: np.ndarray,
    boxes: np.ndarray,
    sizes: np.ndarray,
    size_weight: float,
    fill_weight: float,
    a: np.uint32,
    b: np.uint32,
) -> float:
    """The paper's equation 6, plus a constant that keeps it above `GONE`."""
    common = np.int32(0)
    for i in range(shares.shape[1]):
        common = np.int32(common + min(shares[a, i], shares[b, i]))
    size = sizes[a] + sizes[b]
    width = max(boxes[a, 2], boxes[b, 2]) - min(boxes[a, 0], boxes[b, 0])
    height = max(boxes[a, 3], boxes[b, 3]) - min(boxes[a, 1], boxes[b, 1])
    return 2 + common * (1 / UNIT) - size_weight * size - fill_weight * (width * height - size)


@njit(nogil=True, cache=True)
def _set_score(tree: np.ndarray, pair: int, score: float) -> None:
    node = np.uint32(len(tree) // 2 + pair)
    while node > 0 and tree[node] != score:
        tree[node] = score
        score = max(score, tree[np.uint32(node ^ 1)])
        node = np.uint32(node >> 1)
