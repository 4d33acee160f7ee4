"""The job of the `maps` stage, whichever machine does it."""

from collections.abc import Generator, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rcnn.pipeline.data.records import ImageRecord, open_record
from rcnn.pipeline.detection.rules import BackboneIdentity
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.hdf5 import to_hdf5
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.settings.frugal import Maps
from rcnn.pipeline.settings.papers import PaperMaps
from rcnn.pipeline.store import Shelf
from rcnn.stages.resuming import NETWORK_LIBRARIES

if TYPE_CHECKING:
    from rcnn.pipeline.networks.backbone import Backbone
    from rcnn.pipeline.papers.frozen import FrozenConvolutions

LIBRARIES = [*NETWORK_LIBRARIES, "h5py"]


class Mapping:
    """Gives each image's map file. `shelf` is keyed here, so by the hardware that does the work."""

    backbone: "Backbone | FrozenConvolutions"

    def __init__(
        self,
        identity: BackboneIdentity,
        options: Maps | PaperMaps,
        data: Path,
        store: Path,
        device: str,
        precision: str,
    ) -> None:
        from rcnn.pipeline.networks.device import choose_hardware

        weights = find_weights(identity.name, options.weights)
        if file_digest(weights) != identity.sha256:
            raise InputError(
                f"{weights} differs from the weights that the stage began with; name one shared "
                "folder in the method's maps.weights, and run again."
            )
        self.data, self.hardware = data, choose_hardware(device, precision)
        self.hardware_name = str(self.hardware)
        recipe: list[object] = [identity.model_dump(), self.hardware.identity()]
        if isinstance(options, PaperMaps):
            from rcnn.pipeline.papers.frozen import FrozenConvolutions

            self.backbone = FrozenConvolutions(options, weights, self.hardware)
            recipe += [options.scales, options.max_side]
        else:
            from rcnn.pipeline.networks.backbone import Backbone

            assert identity.resolution  # only a paper's backbone has none
            self.backbone = Backbone(identity.name, weights, identity.resolution, self.hardware)
        code = [type(self.backbone), open_record, to_hdf5]
        self.shelf = Shelf(store, "maps", code, LIBRARIES, recipe)

    def map_bytes(self, sizes: Iterable[tuple[int, int]]) -> dict[tuple[int, int], int]:
        return {size: self.backbone.map_bytes(*size) for size in sizes}

    def __call__(self, records: Iterable[ImageRecord]) -> Generator[bytes, None, None]:
        for found in self.backbone.stream(partial(open_record, self.data), records):
            yield to_hdf5(vars(found))
