"""From a map to regions and a vector for each; training and prediction both come through here."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import NO_BOXES, area, clip, decode, scale
from rcnn.pipeline.detection.rules import RegionRules, allowance
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.learning.lessons import require_finite
from rcnn.pipeline.networks.device import Hardware
from rcnn.pipeline.networks.network import Network, Scene
from rcnn.pipeline.networks.whitening import Whitening
from rcnn.pipeline.nms import nms
from rcnn.pipeline.resolution import views

SAME_REGION_IOU = 0.9  # once moved, many regions coincide
REGIONS_AT_ONCE = 512
BLOCK = 32  # cells along the side of a block, whose regions are pooled together
ROUNDING = 16  # of the number of regions run, since each new shape costs a compilation
BLOCK_REGIONS = 64  # always so many of a block at once, as its cells already come in many shapes


def moved_count(proposed: int) -> int:
    """How many regions are described again once moved, given the number of the RPN's."""
    return (proposed + 3) // 4


class Describer(nn.Module):
    """The network that `finetune` trained. Boxes are fractions of the image's sides."""

    def __init__(self, weights: Arrays, rules: RegionRules, hardware: Hardware) -> None:
        super().__init__()
        self.rules, self.hardware = rules, hardware
        with torch.random.fork_rng(devices=[]):  # leaves a caller's random numbers alone
            self.whitening = Whitening(len(weights["whitening.mean"]))
            self.network = Network.shaped_like(weights)
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self.requires_grad_(False).to(hardware.device, hardware.dtype)

    def forward(self, found: FeatureMap, size: Sequence[int], searched: np.ndarray) -> Arrays:
        with self.hardware.turn():
            return self.describe(self.whitening.read(found), size, searched)

    @torch.inference_mode()
    def describe(
        self,
        cells: Tensor,
        size: Sequence[int],
        searched: np.ndarray,
        given: np.ndarray = NO_BOXES,
    ) -> Arrays:
        """`regions` (n, 4) float32, their `vectors` float16, and the head's `offsets` for them.

        The regions are the best proposals, as many as the RPN gave, and then the very best as the
        head has moved them.

        Args:
            cells: the whitened map.
            size: the image's width and height.
            searched: Selective Search's boxes.
            given: boxes to describe as they are, after the others: a training image's objects.
        """
        count = allowance(self.rules.rpn_boxes, self.rules.pixels, *size)
        with self.hardware.turn():
            return require_finite(self._describe(cells, count, searched, given))

    def _describe(
        self, cells: Tensor, count: int, searched: np.ndarray, given: np.ndarray
    ) -> Arrays:
        scene = self.network.survey(cells.to(self.hardware.device))
        rows, columns = cells.shape[:2]
        own = NO_BOXES if self.rules.source == "selective_search" else scene.proposals(count)
        others = NO_BOXES if self.rules.source == "rpn" else scale(searched, columns, rows)
        regions = np.vstack([own, others])
        if not len(regions):  # a file of proposals had none for this image
            regions = np.array([[0, 0, columns, rows]], np.float32)
        vectors, logits, offsets = self._judge(scene, regions)
        moved = clip(decode(regions, offsets), columns, rows)
        moved = np.where(area(moved)[:, None] > 0, moved, regions)
        limit = moved_count(len(own)) or None  # without the RPN's, they are all that there is
        moved = moved[nms(moved, scores := logits.max(axis=1), SAME_REGION_IOU, limit)]
        best = np.sort(np.argsort(-scores, kind="stable")[: len(own)])
        later = np.vstack([moved, scale(given, columns, rows)])
        later_vectors, _, later_offsets = self._judge(scene, later)
        return {
            "regions": scale(np.vstack([regions[best], later]), 1 / columns, 1 / rows),
            "vectors": np.vstack([vectors[best], later_vectors], dtype=np.float16),
            "offsets": np.vstack([offsets[best], later_offsets]),
        }

    def _judge(self, scene: Scene, regions: np.ndarray) -> list[np.ndarray]:
        """The head's verdicts. Pooling costs the regions times the cells, so a large map's regions
        go block by block, each with only the cells that it touches."""
        rows, columns = scene.deep.shape[:2]
        if views(rows * columns) == 1:
            return self._joined(self._verdicts(scene, regions, crop=False))
        x, y = (regions[:, :2] + regions[:, 2:]).T // (2 * BLOCK)
        blocks = y * columns + x
        order = np.argsort(blocks, kind="stable")
        parts = np.split(regions[order], np.flatnonzero(np.diff(blocks[order])) + 1)
        joined = self._joined(v for part in parts for v in self._verdicts(scene, part, crop=True))
        places = np.argsort(order)
        return [column[places] for column in joined]

    def _verdicts(self, scene: Scene, regions: np.ndarray, crop: bool) -> Iterator[list[Tensor]]:
        at_once, rounding = (BLOCK_REGIONS, BLOCK_REGIONS) if crop else (REGIONS_AT_ONCE, ROUNDING)
        for start in range(0, len(regions), at_once):
            piece = regions[start : start + at_once]
            padded = np.resize(piece, (len(piece) + -len(piece) % rounding, 4))
            part = scene.around(piece) if crop else scene
            judged = self.network.judge(part, torch.from_numpy(padded).to(scene.boxes))
            yield [column[: len(piece)] for column in judged]

    @staticmethod
    def _joined(verdicts: Iterable[list[Tensor]]) -> list[np.ndarray]:
        return [torch.cat(c).float().numpy(force=True) for c in zip(*verdicts, strict=True)]
