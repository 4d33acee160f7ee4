"""The network's inputs, kept on disk from stage to stage and run to run; no label shapes them."""

import shutil
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
from torch import Tensor

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.networks.device import Hardware
from rcnn.pipeline.networks.whitening import CHANNELS, SAMPLE_IMAGES, Whitening
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.store import Shelf

Maps = Callable[[str], Arrays]  # by an image's hash
FITTED, CELLS = "fitted", "cells"  # kinds of shelf
AMPLE = 3  # times their size, since training copies them, and the features follow


class Keeping(NamedTuple):
    """A project's own folder, which holds only the latest shelf of each kind."""

    folder: Path
    maps_key: str  # of all that shaped the maps

    def shelf(self, kind: str, hardware: Hardware, *recipe: object) -> Shelf:
        whole = self.maps_key, hardware.identity(), recipe
        shelf = Shelf(self.folder, kind, [Keeping], ["torch"], whole)
        for other in set(self.folder.glob(f"{kind}-*")) - {shelf.folder}:
            shutil.rmtree(other, ignore_errors=True)
        return shelf

    def make_room(self, cells: Mapping[str, int], hardware: Hardware) -> bool:
        """Remove all but these images' entries, and say whether the disk has ample room for them.

        `cells` holds the size of each one's map, by its hash.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        room = shutil.disk_usage(self.folder).free
        for file in self.folder.glob(f"{CELLS}-*/*"):
            room += file.stat().st_size
            if file.stem not in cells:
                file.unlink()
        return room >= AMPLE * CHANNELS * hardware.dtype.itemsize * sum(cells.values())


def fit_whitening(
    hashes: list[str], seed: int, hardware: Hardware, maps: Maps, keeping: Keeping | None
) -> Arrays:
    """The weights of a `Whitening` for some of these images."""
    shelf = keeping and keeping.shelf(FITTED, hardware, hashes, seed)
    if shelf and (entry := shelf.get(FITTED)):
        return unpack(entry)
    random, whitening = np.random.default_rng(seed), Whitening(len(maps(hashes[0])["steps"]))
    sample = random.permutation(hashes)[:SAMPLE_IMAGES]
    whitening.fit(thread_map(lambda key: FeatureMap(**maps(key)), sample), len(sample), random)
    weights = {name: value.numpy() for name, value in whitening.state_dict().items()}
    if shelf:
        shelf.put(FITTED, pack(weights))
    return weights


class Whitened:
    """`Whitening.read` by an image's hash, on the CPU. The result is the same with no `keeping`."""

    def __init__(
        self, whitening: Whitening, hardware: Hardware, maps: Maps, keeping: Keeping | None
    ) -> None:
        self._whitening, self._hardware, self._maps = whitening, hardware, maps
        weights = sha256(safetensors.torch.save(whitening.state_dict())).hexdigest()
        self._shelf = keeping and keeping.shelf(CELLS, hardware, weights)

    def __call__(self, key: str) -> Tensor:
        if self._shelf and (entry := self._shelf.get(key)):
            return safetensors.torch.load(entry)[CELLS]
        found = FeatureMap(**self._maps(key))
        with self._hardware.turn():
            cells = self._whitening.read(found).cpu()
        if self._shelf:
            self._shelf.put(key, safetensors.torch.save({CELLS: cells}))
        return cells
