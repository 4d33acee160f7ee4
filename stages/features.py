"""Choose each image's regions, and run the network on them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.boxes import NO_BOXES
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord, load_records, read_record
from rcnn.pipeline.detection.model import with_factors
from rcnn.pipeline.detection.rules import (
    Architecture,
    BackboneIdentity,
    PaperRules,
    RegionRules,
    Rules,
)
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.files import write_bytes, write_text
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.hdf5 import read_hdf5
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.learning.fitting import choose, fit_rpn_boxes
from rcnn.pipeline.networks.device import Hardware, choose_hardware, torch_threads
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.papers import PaperFeatures
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import Table, write_table
from rcnn.stages import paths
from rcnn.stages.resuming import NETWORK_LIBRARIES

SAMPLE = 4  # images described first, to tell how much space all will take

Describe = Callable[[ImageRecord, np.ndarray, np.ndarray], Arrays]  # with proposals and objects


def run(settings: Settings) -> None:
    records, train = load_records(paths.IMAGES), Split.load(paths.TRAIN_LABELS)
    hardware = choose_hardware(settings.device, settings.precision)
    rules, describer = _describer(settings, train, records, hardware)
    by_hash, proposals = {record.sha256: record for record in records}, Table(paths.PROPOSALS)

    # Only a training image's objects become regions: a test image's labels are never read.
    given = {e.sha256: e.objects.boxes[~e.objects.difficult] for e in examples(records, train)}
    if isinstance(rules, PaperRules) and not rules.features.columns():
        given = {}  # no later stage learns from them
    test = sorted({record.sha256 for record in records if record.name not in train.objects})
    inputs = [paths.NETWORK, paths.PROPOSALS, paths.IMAGES, paths.TRAIN_LABELS, paths.BACKBONE]
    recipe = rules.model_dump(), hardware.identity(), list(map(file_digest, inputs))
    shelf = Shelf(store_folder(settings.store), "features", [run], NETWORK_LIBRARIES, recipe)

    def describe(key: str) -> bytes:
        return pack(describer(by_hash[key], proposals[key]["boxes"], given.get(key, NO_BOXES)))

    def entries(keys: list[str]) -> Iterator[bytes]:
        return shelf.fill(keys, lambda some: thread_map(describe, some), "Regions")

    with torch_threads(1):
        keys = [*given, *test]
        size = np.mean([len(entry) for entry in entries(keys[:SAMPLE])] or 0)
        needs = (shelf.folder, size * len(shelf.missing(keys))), (paths.FEATURES, size * len(keys))
        require_space("Describing the regions", *needs)
        write_table(paths.TRAIN_FEATURES, list(given), map(unpack, entries(list(given))))
        write_table(paths.TEST_FEATURES, test, map(unpack, entries(test)))
    write_text(paths.REGION_RULES, rules.model_dump_json())
    shelf.clear()  # it served only to resume from


def _describer(
    settings: Settings, train: Split, records: list[ImageRecord], hardware: Hardware
) -> tuple[Rules, Describe]:
    options, weights = settings.chosen.features, unpack(paths.NETWORK.read_bytes())
    if not isinstance(options, PaperFeatures):
        from rcnn.pipeline.detection.describing import Describer

        resolution = BackboneIdentity.model_validate_json(paths.BACKBONE.read_bytes()).resolution
        largest = max(r.width * r.height for r in records if r.name in train.objects)
        regions = RegionRules(
            source=options.regions,
            rpn_boxes=choose("features.rpn_boxes", options.rpn_boxes, fit_rpn_boxes(train)),
            pixels=largest if resolution and resolution.cell_pixels else None,
        )
        head = Describer(weights, regions, hardware)
        write_bytes(paths.FACTORS, pack({}))
        return regions, lambda r, *boxes: head(FeatureMap(**_maps(r)), (r.width, r.height), *boxes)

    from rcnn.pipeline.papers.compressing import factors
    from rcnn.pipeline.papers.describing import PaperDescriber

    write_bytes(paths.FACTORS, pack(smaller := factors(weights, options.svd)))
    architecture = Architecture.model_validate_json(paths.ARCHITECTURE.read_bytes())
    rules = PaperRules(architecture=architecture, features=options)
    network = PaperDescriber(with_factors(weights, smaller), rules, hardware)
    load = _maps if architecture.maps.cache else partial(read_record, Path(settings.data.path))
    return rules, lambda record, *boxes: network(load(record), *boxes)


def _maps(record: ImageRecord) -> Arrays:
    return read_hdf5(paths.map_file(record.sha256))
