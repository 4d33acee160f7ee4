"""Record which backbone is used and, if its maps are cached, run it on each new image."""

import math
from collections.abc import Generator
from pathlib import Path

from rcnn.pipeline.data.problems import plural
from rcnn.pipeline.data.records import load_records, open_record
from rcnn.pipeline.detection.rules import BackboneIdentity
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.files import write_bytes, write_text
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.hdf5 import to_hdf5
from rcnn.pipeline.learning.fitting import choose, fit_cell_pixels, fit_patches
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.resolution import MAX_CELLS, Resolution
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.frugal import Maps
from rcnn.pipeline.settings.papers import PaperMaps
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.stages import paths

LIBRARIES = ["torch", "torchvision", "timm", "Pillow", "opencv-contrib-python-headless", "h5py"]


def run(settings: Settings) -> list[Path]:
    options = settings.chosen.maps
    weights, resolution = find_weights(settings.backbone, options.weights), None
    if not isinstance(options, PaperMaps):
        resolution = _resolution(options, settings.quality)
    identity = BackboneIdentity(
        name=settings.backbone, sha256=file_digest(weights), resolution=resolution
    )
    if not isinstance(options, PaperMaps) or options.cache:
        _cache_maps(settings, weights, identity)
    write_text(paths.BACKBONE, identity.model_dump_json())
    return [weights] if options.weights else []


def _resolution(options: Maps, quality: str) -> Resolution:
    needed = Resolution.model_validate_json(paths.RESOLUTION.read_bytes())
    width = choose("maps.cell_pixels", options.cell_pixels, fit_cell_pixels(needed, quality))
    patches = choose("maps.patches", options.patches, fit_patches(needed, quality, width))
    pixels = [record.width * record.height for record in load_records(paths.IMAGES)]
    if width and (over := [count for count in pixels if count > MAX_CELLS * width**2]):
        print(
            f"A map has at most {MAX_CELLS:,} cells, so in {plural(len(over), 'image')} a cell is "
            f"up to {math.sqrt(max(over) / MAX_CELLS):.1f} pixels wide. To keep small objects, cut "
            f"those into pieces of under {MAX_CELLS * width**2 / 1e6:.1f} megapixels."
        )
    return Resolution(patches=patches, cell_pixels=width)


def _cache_maps(settings: Settings, weights: Path, identity: BackboneIdentity) -> None:
    from rcnn.pipeline.networks.backbone import Backbone
    from rcnn.pipeline.networks.device import choose_hardware
    from rcnn.pipeline.papers.frozen import FrozenConvolutions

    options, hardware = settings.chosen.maps, choose_hardware(settings.device, settings.precision)
    recipe: list[object] = [identity.model_dump(), hardware.identity()]
    backbone: Backbone | FrozenConvolutions
    if identity.resolution:
        backbone = Backbone(identity.name, weights, identity.resolution, hardware)
    elif isinstance(options, PaperMaps):
        backbone = FrozenConvolutions(options, weights, hardware)
        recipe += [options.scales, options.max_side]
    code = [type(backbone), open_record, to_hdf5]
    shelf = Shelf(store_folder(settings.store), "maps", code, LIBRARIES, recipe)

    records = {record.sha256: record for record in load_records(paths.IMAGES)}
    keys = sorted(records)
    new = shelf.missing(keys)
    sizes = {key: backbone.map_bytes(r.width, r.height) for key, r in records.items()}
    needs = (shelf.folder, sum(sizes[key] for key in new)), (paths.MAPS, sum(sizes.values()))
    require_space("Storing the maps", *needs)
    stored = len(keys) - len(new)
    print(f"Maps: {len(new):,} to compute ({hardware}), {stored:,} in the store", flush=True)

    def compute(some: list[str]) -> Generator[bytes, None, None]:
        data = Path(settings.data.path)
        for found in backbone.stream(lambda key: open_record(data, records[key]), some):
            yield to_hdf5(found if isinstance(found, dict) else vars(found))

    files = zip(map(paths.map_file, keys), shelf.fill(keys, compute, "Backbone"), strict=True)
    list(thread_map(lambda file: write_bytes(*file), files))
