"""Record which backbone is used and, if its maps are cached, run it on each new image."""

from collections.abc import Generator
from pathlib import Path

from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.detection.rules import BackboneIdentity
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.files import write_bytes, write_text
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.hdf5 import to_hdf5
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.papers import PaperMaps
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.stages import paths

LIBRARIES = ["torch", "torchvision", "timm", "Pillow", "opencv-contrib-python-headless", "h5py"]


def run(settings: Settings) -> list[Path]:
    options = settings.chosen.maps
    weights = find_weights(options.backbone, options.weights)
    patches = None if isinstance(options, PaperMaps) else settings.patches
    identity = BackboneIdentity(name=options.backbone, sha256=file_digest(weights), patches=patches)
    if not isinstance(options, PaperMaps) or options.cache:
        _cache_maps(settings, weights, identity)
    write_text(paths.BACKBONE, identity.model_dump_json())
    return [weights] if options.weights else []


def _cache_maps(settings: Settings, weights: Path, identity: BackboneIdentity) -> None:
    from rcnn.pipeline.networks.backbone import Backbone
    from rcnn.pipeline.networks.device import choose_hardware
    from rcnn.pipeline.papers.frozen import FrozenConvolutions

    options, hardware = settings.chosen.maps, choose_hardware(settings.device, settings.precision)
    recipe: list[object] = [identity.model_dump(), hardware.identity()]
    backbone: Backbone | FrozenConvolutions
    if isinstance(options, PaperMaps):
        backbone = FrozenConvolutions(options, weights, hardware)
        recipe += [options.scales, options.max_side]
    else:
        backbone = Backbone(options.backbone, weights, settings.patches, hardware)
    code = [type(backbone), read_record, to_hdf5]
    shelf = Shelf(store_folder(settings.store), "maps", code, LIBRARIES, recipe)

    records = {record.sha256: record for record in load_records(paths.IMAGES)}
    keys, size = sorted(records), backbone.map_bytes()
    new = len(shelf.missing(keys))
    require_space("Storing the maps", (shelf.folder, new * size), (paths.MAPS, len(keys) * size))
    print(f"Maps: {new:,} to compute ({hardware}), {len(keys) - new:,} in the store", flush=True)

    def compute(some: list[str]) -> Generator[bytes, None, None]:
        data = Path(settings.data.path)
        for found in backbone.stream(lambda key: read_record(data, records[key]), some):
            yield to_hdf5(found if isinstance(found, dict) else vars(found))

    for key, entry in zip(keys, shelf.fill(keys, compute, "Backbone"), strict=True):
        write_bytes(paths.map_file(key), entry)
