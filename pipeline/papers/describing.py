"""From an image to regions and what is known of each; training and prediction both come here."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.boxes import NO_BOXES, scale
from rcnn.pipeline.detection.rules import PaperRules
from rcnn.pipeline.learning.lessons import require_finite
from rcnn.pipeline.networks.device import Batch, Hardware
from rcnn.pipeline.papers.compressing import make_room
from rcnn.pipeline.papers.network import (
    PaperNetwork,
    Scaled,
    map_of,
    scaled_image,
    storable_maps,
    stored_map,
)
from rcnn.pipeline.papers.resizing import best_scales, warp

WARPED_PIXELS = 2**19  # through the convolutions at once, on a CPU
ACCELERATOR_GAIN = 16
REGIONS_AT_ONCE = 512  # pooled from a map
WHOLE = np.array([[0, 0, 1, 1]], np.float32)
MAX_HALF = float(np.finfo(np.float16).max)


class PaperDescriber(nn.Module):
    """The network that `finetune` wrote. Boxes are fractions of the image's sides."""

    def __init__(self, weights: Arrays, rules: PaperRules, hardware: Hardware) -> None:
        super().__init__()
        self.rules, self.hardware = rules, hardware
        with torch.random.fork_rng(devices=[]):  # leaves a caller's random numbers alone
            self.network = PaperNetwork(rules.architecture)
            make_room(self.network, weights)
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        hardware.for_inference(self)
        maps = rules.architecture.maps
        is_warping = maps.pooling == "warp"
        self.batch = Batch(
            warps_at_once(maps.warp_size, hardware) if is_warping else REGIONS_AT_ONCE
        )

    @torch.inference_mode()
    def forward(
        self, image: np.ndarray | Arrays, searched: np.ndarray, given: np.ndarray = NO_BOXES
    ) -> Arrays:
        """`regions`, each class's `logits`, and as the rules ask: `vectors` for the SVMs,
        `box_vectors` for ridge regression if those differ, and each class's `offsets`.

        Args:
            image: RGB pixels, or their cached maps.
            searched: the proposals, unless the network makes its own.
            given: boxes to describe after those: a training image's objects.
        """
        network, features = self.network, self.rules.features
        with self.hardware.turn(), self.hardware.autocast():
            maps = [] if network.maps.pooling == "warp" else self._maps(image)
            if network.rpn:
                size, nms_iou = maps[0].size, network.rpn.settings.nms_iou
                boxes = network.rpn(maps[0].cells).proposals(size, nms_iou, features.rpn_boxes)
                searched = scale(boxes, 1 / size[0], 1 / size[1])
            regions = np.vstack([searched, given])
            count, regions = len(regions), regions if len(regions) else WHOLE
            if maps:
                levels = best_scales(regions, [found.size for found in maps])
                regions, levels = regions[np.argsort(levels, kind="stable")], np.sort(levels)
                pooled = partial(self._pooled, maps, regions, levels)
            else:
                pooled = partial(self._warped, np.asarray(image), regions)
            parts = self.batch.run(
                lambda count: [
                    {name: tensor.numpy(force=True) for name, tensor in self.judge(pool5).items()}
                    for pool5 in pooled(count)
                ]
            )
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        require_finite(columns)
        return {name: array[:count] for name, array in ({"regions": regions} | columns).items()}

    def _maps(self, image: np.ndarray | Arrays) -> list[Scaled]:
        convolutions, maps = self.network.convolutions, self.network.maps
        scales = range(len(maps.scales))
        if isinstance(image, np.ndarray):
            if not maps.cache:
                return [map_of(convolutions, scaled_image(image, maps, i)) for i in scales]
            image = storable_maps(convolutions, image, maps)  # rounded just as in training
        return [stored_map(image, i) for i in scales]

    def _pooled(
        self, maps: list[Scaled], regions: np.ndarray, levels: np.ndarray, count: int
    ) -> Iterator[Tensor]:
        for level, found in enumerate(maps):
            chosen = regions[levels == level]
            for start in range(0, len(chosen), count):
                yield self.network.pool_map(found, chosen[start : start + count])

    def _warped(self, image: np.ndarray, regions: np.ndarray, count: int) -> Iterator[Tensor]:
        maps = self.network.maps
        image = scaled_image(image, maps, 0)
        for start in range(0, len(regions), count):
            warped = warp(image, regions[start : start + count], maps.warp_size, maps.context)
            yield self.network.pool_warped(warped)

    def judge(self, pool5: Tensor) -> dict[str, Tensor]:
        """What `forward` keeps of the pooled regions' layers."""
        layers, features = self.network.layers(pool5), self.rules.features
        chances = layers["logits"].cpu().double().softmax(dim=1)[:, :-1]
        kept = {"logits": chances.logit(eps=1e-15).float()}  # their sigmoids are the softmax's
        if "offsets" in layers:
            kept["offsets"] = layers["offsets"]
        for column, layer in features.columns().items():
            kept[column] = layers[layer].half().clamp(-MAX_HALF, MAX_HALF)
        return kept


def warps_at_once(size: int, hardware: Hardware) -> int:
    gain = 1 if hardware.device.type == "cpu" else ACCELERATOR_GAIN
    return max(1, gain * WARPED_PIXELS // size**2)
