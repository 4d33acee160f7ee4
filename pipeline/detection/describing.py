"""From a map to regions and a vector for each; training and prediction both come through here."""

import numpy as np
import torch
from torch import nn

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import NO_BOXES, area, clip, decode, scale
from rcnn.pipeline.detection.rules import RegionRules
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.learning.lessons import require_finite
from rcnn.pipeline.networks.device import Hardware
from rcnn.pipeline.networks.network import Network
from rcnn.pipeline.networks.whitening import Whitening
from rcnn.pipeline.nms import nms

SAME_REGION_IOU = 0.9  # once moved, many regions coincide
REGIONS_AT_ONCE = 512
ROUNDING = 16  # of the number of regions run, since each new shape costs a compilation


class Describer(nn.Module):
    """The network that `finetune` trained. Boxes are fractions of the image's sides."""

    def __init__(self, weights: Arrays, rules: RegionRules, hardware: Hardware) -> None:
        super().__init__()
        self.rules, self.hardware = rules, hardware
        with torch.random.fork_rng(devices=[]):  # leaves a caller's random numbers alone
            self.whitening = Whitening(len(weights["whitening.mean"]))
            self.network = Network(len(weights["network.classify.bias"]))
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self.requires_grad_(False).to(hardware.device, hardware.dtype)

    @torch.inference_mode()
    def forward(
        self, found: FeatureMap, searched: np.ndarray, given: np.ndarray = NO_BOXES
    ) -> Arrays:
        """`regions` (n, 4) float32, their `vectors` float16, and the head's `offsets` for them.

        The head moves each proposal first, so that the box described is close to the box reported.

        Args:
            searched: Selective Search's boxes.
            given: boxes to describe as they are, after the others: a training image's objects.
        """
        with self.hardware.turn():
            return require_finite(self._describe(found, searched, given))

    def _describe(self, found: FeatureMap, searched: np.ndarray, given: np.ndarray) -> Arrays:
        scene = self.network.survey(self.whitening(found))
        rows, columns = found.codes.shape[:2]

        def judge(regions: np.ndarray) -> list[np.ndarray]:
            padded = np.resize(regions, (len(regions) + -len(regions) % ROUNDING, 4))
            pieces = np.split(padded, range(REGIONS_AT_ONCE, len(padded), REGIONS_AT_ONCE))
            verdicts = zip(*(self.network.judge(scene, piece) for piece in pieces), strict=True)
            return [torch.cat(part)[: len(regions)].float().numpy(force=True) for part in verdicts]

        proposed = []
        if self.rules.source != "selective_search":
            proposed.append(scene.proposals(self.rules.rpn_boxes))
        if self.rules.source != "rpn":
            proposed.append(scale(searched, columns, rows))
        regions = np.vstack(proposed)
        if not len(regions):  # a file of proposals had none for this image
            regions = np.array([[0, 0, columns, rows]], np.float32)
        _, logits, offsets = judge(regions)
        moved = clip(decode(regions, offsets), columns, rows)
        moved = np.where(area(moved)[:, None] > 0, moved, regions)
        moved = moved[nms(moved, logits.max(axis=1), SAME_REGION_IOU)]
        regions = np.vstack([moved, scale(given, columns, rows)])
        vectors, _, offsets = judge(regions)
        return {
            "regions": scale(regions, 1 / columns, 1 / rows),
            "vectors": vectors.astype(np.float16),
            "offsets": offsets,
        }
