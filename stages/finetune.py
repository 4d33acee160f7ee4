"""Train the RPN and the head on the training images' maps."""

from rcnn.pipeline.arrays import pack
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.fingerprint import digest, file_digest
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.learning.finetune import Lessons, finetune, step_count
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.settings import PRESETS, Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import Table
from rcnn.stages import paths

RESULT = "network"
CHECKPOINT_BYTES = 30e6  # the old one and the new


def run(settings: Settings) -> None:
    options = settings.frugal_rcnn.finetune
    train, proposals = Split.load(paths.TRAIN_LABELS), Table(paths.PROPOSALS)
    lessons = Lessons(
        examples(load_records(paths.IMAGES), train),
        len(train.classes),
        lambda key: FeatureMap.load(paths.map_file(key)),
        lambda key: proposals[key]["boxes"],
    )
    steps = step_count(options, len(lessons.examples), PRESETS[settings.quality].effort)
    hardware = choose_hardware(settings.device, settings.precision)

    # The recipe holds no names and no test image, so changing those costs no training.
    files = [paths.map_file(example.sha256) for example in lessons.examples]
    taught = [digest(vars(e.objects), lessons.searched(e.sha256)) for e in lessons.examples]
    recipe = [options.model_dump(), steps, lessons.classes, hardware.identity(), taught]
    recipe += thread_map(file_digest, files)
    shelf = Shelf(store_folder(settings.store), "training", [run], ["torch", "numba"], recipe)
    if (network := shelf.get(RESULT)) is None:
        scratch = paths.NETWORK.parent
        scratch.mkdir(parents=True, exist_ok=True)
        whitened = sum(file.stat().st_size for file in files) * 0.7  # 800 bytes a cell, not 1,152
        require_space("Training", (scratch, whitened), (shelf.folder, CHECKPOINT_BYTES))
        checkpoint = Checkpoint(shelf)
        network = pack(finetune(lessons, options, steps, hardware, scratch, checkpoint))
        shelf.put(RESULT, network)
        checkpoint.clear()
    write_bytes(paths.NETWORK, network)
