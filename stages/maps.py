"""Record which backbone is used and, if its maps are cached, run it on each new image."""

import math
from functools import partial
from operator import attrgetter, methodcaller
from pathlib import Path

from rcnn.pipeline.cluster.address import cluster_address
from rcnn.pipeline.cluster.jobs import BATCH, Job
from rcnn.pipeline.cluster.teams import hire
from rcnn.pipeline.data.problems import plural
from rcnn.pipeline.data.records import ImageRecord, data_folder, load_records
from rcnn.pipeline.detection.rules import BackboneIdentity
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.files import write_bytes, write_text
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.learning.fitting import choose, fit_cell_pixels, fit_patches
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.resolution import MAX_CELLS, Resolution
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.frugal import Maps
from rcnn.pipeline.settings.papers import PaperMaps
from rcnn.pipeline.store import store_folder
from rcnn.stages import paths
from rcnn.stages.mapping import LIBRARIES, Mapping


def run(settings: Settings) -> list[Path]:
    options = settings.chosen.maps
    records = load_records(paths.IMAGES)
    weights, resolution = find_weights(settings.backbone, options.weights), None
    if not isinstance(options, PaperMaps):
        resolution = _resolution(options, settings.quality, records)
    identity = BackboneIdentity(
        name=settings.backbone, sha256=file_digest(weights), resolution=resolution
    )
    if not isinstance(options, PaperMaps) or options.cache:
        _cache_maps(settings, weights, identity, {record.sha256: record for record in records})
    write_text(paths.BACKBONE, identity.model_dump_json())
    return [weights] if options.weights else []


def _resolution(options: Maps, quality: str, records: list[ImageRecord]) -> Resolution:
    needed = Resolution.model_validate_json(paths.RESOLUTION.read_bytes())
    width = choose("maps.cell_pixels", options.cell_pixels, fit_cell_pixels(needed, quality))
    patches = choose("maps.patches", options.patches, fit_patches(needed, quality, width))
    pixels = [record.width * record.height for record in records]
    if width and (over := [count for count in pixels if count > MAX_CELLS * width**2]):
        print(
            f"A map has at most {MAX_CELLS:,} cells, so in {plural(len(over), 'image')} a cell is "
            f"up to {math.sqrt(max(over) / MAX_CELLS):.1f} pixels wide. To keep small objects, cut "
            f"those into pieces of under {MAX_CELLS * width**2 / 1e6:.1f} megapixels."
        )
    return Resolution(patches=patches, cell_pixels=width)


def _cache_maps(
    settings: Settings, weights: Path, identity: BackboneIdentity, records: dict[str, ImageRecord]
) -> None:
    options, data = settings.chosen.maps, data_folder(Path(settings.data.path))
    load = partial(
        Mapping,
        identity,
        options.model_copy(update={"weights": options.weights and str(weights.absolute())}),
        data,
        store_folder(settings.store),
        settings.device,
        settings.precision,
    )
    is_tiled = identity.resolution and identity.resolution.cell_pixels
    job = Job(load, LIBRARIES, [data], settings.device, 1 if is_tiled else BATCH, forks=True)
    keys = sorted(records)
    with hire(job, cluster_address(settings.cluster)) as team:
        shelf, hardware = team.ask(attrgetter("shelf", "hardware_name"))
        shapes = {(record.width, record.height) for record in records.values()}
        by_shape = team.ask(methodcaller("map_bytes", shapes))
        sizes = {key: by_shape[record.width, record.height] for key, record in records.items()}
        new = shelf.missing(keys)
        needs = (shelf.folder, sum(sizes[key] for key in new)), (paths.MAPS, sum(sizes.values()))
        require_space("Storing the maps", *needs)
        stored = len(keys) - len(new)
        print(f"Maps: {len(new):,} to compute ({hardware}), {stored:,} in the store", flush=True)

        entries = shelf.fill(keys, lambda some: team.map(map(records.get, some)), "Backbone")
        files = zip(map(paths.map_file, keys), entries, strict=True)
        list(thread_map(lambda file: write_bytes(*file), files))
    write_text(paths.MAPS_KEY, shelf.key)
