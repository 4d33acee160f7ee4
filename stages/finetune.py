"""Train the network: the default method's RPN and head, or the layers that a paper tunes."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.checkpoint import Checkpoint
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.problems import plural
from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.rules import Architecture, BackboneIdentity
from rcnn.pipeline.disk import require_space
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import read_json, write_bytes, write_text
from rcnn.pipeline.fingerprint import digest, file_digest
from rcnn.pipeline.hdf5 import read_hdf5
from rcnn.pipeline.learning.course import plan_course
from rcnn.pipeline.learning.examples import examples
from rcnn.pipeline.learning.lessons import Lessons
from rcnn.pipeline.learning.loss_curve import split_off
from rcnn.pipeline.learning.warming import Start, obstacle, start_from, taught
from rcnn.pipeline.networks.device import Hardware, choose_hardware
from rcnn.pipeline.networks.whitening import CHANNELS
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.frugal import PRESETS
from rcnn.pipeline.settings.papers import Paper
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import Table
from rcnn.stages import paths
from rcnn.stages.keeping import project_keeping
from rcnn.stages.resuming import NETWORK_LIBRARIES, start_files

RESULT = "network"
HEAD_BYTES = 3e6  # of the default method's weights

# How to train, what else than the lessons shapes the result, and the bytes of scratch and weights.
Plan = tuple[Callable[[Hardware, Checkpoint], Arrays], object, float, float]


def run(settings: Settings) -> list[Path]:
    train, proposals = Split.load(paths.TRAIN_LABELS), Table(paths.PROPOSALS)
    records = {r.sha256: r for r in load_records(paths.IMAGES) if r.name in train.objects}
    lessons = Lessons(
        examples(records.values(), train),
        len(train.classes),
        lambda key: read_record(Path(settings.data.path), records[key]),
        lambda key, *names: read_hdf5(paths.map_file(key), *names),
        lambda key: proposals[key]["boxes"],
    )
    method, hardware = settings.chosen, choose_hardware(settings.device, settings.precision)
    backbone = BackboneIdentity.model_validate_json(paths.BACKBONE.read_bytes())
    paths.FINETUNE.mkdir(parents=True, exist_ok=True)
    sources, record = [], {}
    if isinstance(method, Paper):
        plan = _paper(method, lessons, backbone)
    else:
        sources = start_files(Path(), settings)
        start = _start(sources[0], lessons, train.classes, backbone) if sources else None
        assert backbone.resolution  # only a paper's method has none
        images = (records[example.sha256] for example in lessons.examples)
        cells = [backbone.resolution.cells(image.width, image.height) for image in images]
        plan = _frugal(settings, lessons, cells, start)
        record = taught(lessons.examples, train.classes, start)
    learn, choices, scratch_bytes, weight_bytes = plan

    # The recipe holds no names and no test image, so changing those costs no training.
    shown = [
        digest(e.sha256, vars(e.objects), lessons.searched(e.sha256)) for e in lessons.examples
    ]
    options = method.finetune.model_dump(exclude={"start"})
    recipe = [options, choices, lessons.classes, hardware.identity(), shown]
    recipe += [file_digest(file) for file in (paths.BACKBONE, paths.MAPS_KEY) if file.exists()]
    shelf = Shelf(store_folder(settings.store), "training", [run], NETWORK_LIBRARIES, recipe)
    if (network := shelf.get(RESULT)) is None:
        # Two checkpoints lie side by side for a moment, each with the weights' momentum.
        needs = (paths.FINETUNE, scratch_bytes + weight_bytes), (shelf.folder, 4 * weight_bytes)
        require_space("Training", *needs)
        checkpoint = Checkpoint(shelf)
        shelf.put(RESULT, network := pack(learn(hardware, checkpoint)))
        checkpoint.clear()
    weights, losses = split_off(unpack(network))
    write_bytes(paths.NETWORK, pack(weights))
    write_bytes(paths.LOSSES, pack(losses))
    write_bytes(paths.TAUGHT, pack(record))
    return sources


def _start(
    file: Path, lessons: Lessons, classes: list[str], backbone: BackboneIdentity
) -> Start | None:
    model = Model.load(file)
    tested = set(read_json(paths.TESTED)) - {example.sha256 for example in lessons.examples}
    if reason := obstacle(model, backbone, tested):
        print(f"Training starts anew, since {file} {reason}. Next time, --warm will replace it.")
        return None
    start = start_from(model, lessons.examples, classes)
    news = plural(int(start.is_news.sum()), "new or changed image")
    print(f"Going on from {file}, with {news}. With finetune.start at null, training starts anew.")
    return start


def _frugal(settings: Settings, lessons: Lessons, cells: list[int], start: Start | None) -> Plan:
    from rcnn.pipeline.learning.finetune import finetune

    options, preset = settings.frugal_rcnn.finetune, PRESETS[settings.quality]
    course = plan_course(lessons.examples, cells, options, settings.quality, start)
    scratch = 2 * CHANNELS * sum(cells)  # training's own copy of the whitened maps, in 16 bits
    keeping = project_keeping(settings)
    learn = partial(
        finetune, lessons, options, preset, course, paths.FINETUNE, start=start, keeping=keeping
    )
    earlier = start and [sha256(pack(start.weights)).hexdigest(), start.rows, start.is_news]
    return learn, [course, preset, earlier], scratch, HEAD_BYTES


def _paper(method: Paper, lessons: Lessons, backbone: BackboneIdentity) -> Plan:
    from rcnn.pipeline.networks.weights import find_weights
    from rcnn.pipeline.papers.tuning import tune

    weights = find_weights(method.maps.backbone, method.maps.weights)
    if file_digest(weights) != backbone.sha256:
        raise InputError(f"{weights} changed after the maps stage; run again.")
    architecture = Architecture(
        maps=method.maps.model_copy(update={"weights": None}),
        classes=lessons.classes,
        refines=method.finetune.box_loss,
        rpn=method.finetune.rpn if method.proposals.source == "none" else None,
    )
    write_text(paths.ARCHITECTURE, architecture.model_dump_json())
    learn = partial(tune, lessons, architecture, weights, method.finetune)
    return learn, architecture.model_dump(), 0, 2 * weights.stat().st_size
