"""The network's inputs, kept on disk from stage to stage and run to run; no label shapes them."""

import shutil
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
from torch import Tensor

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.networks.device import Hardware
from rcnn.pipeline.networks.whitening import CHANNELS, Whitening
from rcnn.pipeline.store import Shelf

KIND = "whitened"


class Keeping(NamedTuple):
    folder: Path  # of one project; it holds only the latest whitening's entries
    maps_key: str  # of all that shaped the maps


class Whitened:
    """`Whitening.read` by an image's hash. The result is the same with no `keeping`."""

    def __init__(
        self,
        whitening: Whitening,
        hardware: Hardware,
        maps: Callable[[str], Arrays],
        keeping: Keeping | None,
    ) -> None:
        self._whitening, self._hardware, self._maps, self._shelf = whitening, hardware, maps, None
        if keeping:
            weights = sha256(safetensors.torch.save(whitening.state_dict())).hexdigest()
            recipe = weights, keeping.maps_key, hardware.identity()
            self._shelf = Shelf(keeping.folder, KIND, [Whitened], ["torch"], recipe)
            for other in set(keeping.folder.glob(f"{KIND}-*")) - {self._shelf.folder}:
                shutil.rmtree(other)

    def __call__(self, key: str) -> Tensor:
        """On the CPU."""
        if self._shelf and (entry := self._shelf.get(key)):
            return safetensors.torch.load(entry)["cells"]
        found = FeatureMap(**self._maps(key))
        with self._hardware.turn():
            cells = self._whitening.read(found).cpu()
        if self._shelf:
            self._shelf.put(key, safetensors.torch.save({"cells": cells}))
        return cells


def bytes_to_keep(cells: int, hardware: Hardware, keeping: Keeping) -> int:
    """The space that maps of so many cells in all will take, beyond what the folder holds."""
    held = sum(file.stat().st_size for file in keeping.folder.glob(f"{KIND}-*/*"))
    return max(0, cells * CHANNELS * hardware.dtype.itemsize - held)
