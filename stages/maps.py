"""Run the frozen backbone on each image that the store has not seen."""

from collections.abc import Generator
from pathlib import Path

from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.detection.rules import BackboneIdentity
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.files import write_bytes, write_text
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.stages import paths

LIBRARIES = ["torch", "timm", "Pillow", "h5py"]


def run(settings: Settings) -> list[Path]:
    options = settings.frugal_rcnn.maps
    weights = find_weights(options.backbone, options.weights)
    hardware = choose_hardware(settings.device, settings.precision)
    backbone = Backbone(options.backbone, weights, settings.patches, hardware)
    identity = BackboneIdentity(
        name=options.backbone, sha256=backbone.sha256, patches=settings.patches
    )
    recipe = identity.model_dump(), hardware.identity()
    shelf = Shelf(store_folder(settings.store), "maps", [Backbone, read_record], LIBRARIES, recipe)

    records = {record.sha256: record for record in load_records(paths.IMAGES)}
    keys, size = sorted(records), backbone.map_bytes()
    new = len(shelf.missing(keys))
    require_space("Storing the maps", (shelf.folder, new * size), (paths.MAPS, len(keys) * size))
    print(f"Maps: {new:,} to compute ({hardware}), {len(keys) - new:,} in the store", flush=True)

    def compute(some: list[str]) -> Generator[bytes, None, None]:
        data = Path(settings.data.path)
        for found in backbone.stream(lambda key: read_record(data, records[key]), some):
            yield found.to_hdf5()

    for key, entry in zip(keys, shelf.fill(keys, compute, "Backbone"), strict=True):
        write_bytes(paths.map_file(key), entry)
    write_text(paths.BACKBONE, identity.model_dump_json())
    return [weights] if options.weights else []
