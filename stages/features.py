"""Choose each image's regions, and run the network on them."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median_low

import numpy as np

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.boxes import NO_BOXES
from rcnn.pipeline.cluster.address import cluster_address
from rcnn.pipeline.cluster.jobs import Job
from rcnn.pipeline.cluster.teams import hire
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord, data_folder, load_records
from rcnn.pipeline.detection.model import with_factors
from rcnn.pipeline.detection.rules import (
    Architecture,
    BackboneIdentity,
    PaperRules,
    RegionRules,
    Rules,
)
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.files import write_bytes, write_text
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.learning.fitting import choose, fit_rpn_boxes
from rcnn.pipeline.resolution import views
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.papers import PaperFeatures
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import Table, write_table
from rcnn.stages import paths
from rcnn.stages.describing import Describing, Task
from rcnn.stages.keeping import project_keeping
from rcnn.stages.resuming import NETWORK_LIBRARIES

SAMPLE = 4  # images described first, to tell how much space all will take


def run(settings: Settings) -> None:
    records, train = load_records(paths.IMAGES), Split.load(paths.TRAIN_LABELS)
    rules, weights = _network(settings, train, records)
    by_hash, proposals = {record.sha256: record for record in records}, Table(paths.PROPOSALS)

    # Only a training image's objects become regions: a test image's labels are never read.
    given = {e.sha256: e.objects.boxes[~e.objects.difficult] for e in examples(records, train)}
    if isinstance(rules, PaperRules) and not rules.features.columns():
        given = {}  # no later stage learns from them
    test = sorted({record.sha256 for record in records if record.name not in train.objects})
    inputs = [paths.NETWORK, paths.PROPOSALS, paths.IMAGES, paths.TRAIN_LABELS, paths.BACKBONE]
    data, hardware = data_folder(Path(settings.data.path)), (settings.device, settings.precision)
    keeping = project_keeping(settings)
    load = partial(Describing, rules, weights, data, Path.cwd(), keeping, *hardware)
    # A node with a stale copy of the project would have other maps.
    shared = [data, *(f.absolute() for f in (paths.BACKBONE, paths.map_file(records[0].sha256)))]
    job = Job(
        load, NETWORK_LIBRARIES, shared, settings.device, forks=not isinstance(rules, PaperRules)
    )

    def task(key: str) -> Task:
        return by_hash[key], proposals[key]["boxes"], given.get(key, NO_BOXES)

    with hire(job, cluster_address(settings.cluster)) as team:
        identity = team.ask(Describing.identity)
        recipe = rules.model_dump(), identity, list(map(file_digest, inputs))
        shelf = Shelf(store_folder(settings.store), "features", [run], NETWORK_LIBRARIES, recipe)

        def entries(keys: list[str]) -> Iterator[bytes]:
            return shelf.fill(keys, lambda some: team.map(map(task, some)), "Regions")

        keys = [*given, *test]
        size = np.mean([len(entry) for entry in entries(keys[:SAMPLE])] or 0)
        needs = (shelf.folder, size * len(shelf.missing(keys))), (paths.FEATURES, size * len(keys))
        require_space("Describing the regions", *needs)
        write_table(paths.TRAIN_FEATURES, list(given), map(unpack, entries(list(given))))
        write_table(paths.TEST_FEATURES, test, map(unpack, entries(test)))
    write_text(paths.REGION_RULES, rules.model_dump_json())
    shelf.clear()  # it served only to resume from


def _network(settings: Settings, train: Split, records: list[ImageRecord]) -> tuple[Rules, Arrays]:
    options, weights = settings.chosen.features, unpack(paths.NETWORK.read_bytes())
    if not isinstance(options, PaperFeatures):
        resolution = BackboneIdentity.model_validate_json(paths.BACKBONE.read_bytes()).resolution
        assert resolution  # only a paper's method has none
        sizes = [(r.width, r.height) for r in records if r.name in train.objects]
        fitted = fit_rpn_boxes(train, median_low(views(resolution.cells(*size)) for size in sizes))
        regions = RegionRules(
            source=options.regions,
            rpn_boxes=choose("features.rpn_boxes", options.rpn_boxes, fitted),
            pixels=max(map(math.prod, sizes)) if resolution.cell_pixels else None,
        )
        write_bytes(paths.FACTORS, pack({}))
        return regions, weights

    from rcnn.pipeline.papers.compressing import factors

    write_bytes(paths.FACTORS, pack(smaller := factors(weights, options.svd)))
    architecture = Architecture.model_validate_json(paths.ARCHITECTURE.read_bytes())
    return PaperRules(architecture=architecture, features=options), with_factors(weights, smaller)
