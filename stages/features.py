"""Choose each image's regions, and describe each by a vector."""

from rcnn.pipeline.arrays import pack, unpack
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.describing import NO_BOXES, Describer
from rcnn.pipeline.detection.rules import region_rules
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.files import write_text
from rcnn.pipeline.fingerprint import file_digest
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.networks.device import choose_hardware, torch_threads
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import Table, write_table
from rcnn.stages import paths

REGION_BYTES = 1100


def run(settings: Settings) -> None:
    records, train = load_records(paths.IMAGES), Split.load(paths.TRAIN_LABELS)
    rules = region_rules(settings.frugal_rcnn.features, train)
    hardware = choose_hardware(settings.device, settings.precision)
    describer = Describer(unpack(paths.NETWORK.read_bytes()), rules, hardware)
    proposals = Table(paths.PROPOSALS)

    # Only a training image's objects become regions: a test image's labels are never read.
    given = {e.sha256: e.objects.boxes[~e.objects.difficult] for e in examples(records, train)}
    test = sorted({record.sha256 for record in records if record.name not in train.objects})
    inputs = [paths.NETWORK, paths.PROPOSALS, paths.IMAGES, paths.TRAIN_LABELS, paths.BACKBONE]
    recipe = rules.model_dump(), hardware.identity(), list(map(file_digest, inputs))
    shelf = Shelf(store_folder(settings.store), "features", [run], ["torch", "numba"], recipe)
    regions = len(records) * rules.rpn_boxes + proposals.starts[-1]
    size = regions * REGION_BYTES
    require_space("Describing the regions", (shelf.folder, size), (paths.FEATURES, size))

    def describe(key: str) -> bytes:
        found = FeatureMap.load(paths.map_file(key))
        return pack(describer(found, proposals[key]["boxes"], given.get(key, NO_BOXES)))

    with torch_threads(1):
        for path, keys in (paths.TRAIN_FEATURES, list(given)), (paths.TEST_FEATURES, test):
            entries = shelf.fill(keys, lambda some: thread_map(describe, some), "Regions")
            write_table(path, keys, map(unpack, entries))
    write_text(paths.REGION_RULES, rules.model_dump_json())
    shelf.clear()  # it served only to resume from
