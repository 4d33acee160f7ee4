"""What an export loses by having only the RPN's regions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.problems import plural
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.detection.describing import Describer
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.rules import RegionRules
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.networks.device import Hardware, torch_threads
from rcnn.pipeline.parallel import thread_map

MAX_CELLS = 150_000  # in the maps that are measured on, which keeps that to seconds

Cached = Callable[[ImageRecord], tuple[FeatureMap, np.ndarray]]  # its map and its proposals


def left_out(model: Model) -> str | None:
    """The name of the proposals that the model uses and its export lacks."""
    rules, source = model.description.regions, model.description.proposals.source
    if not isinstance(rules, RegionRules) or rules.source == "rpn" or source == "none":
        return None
    return "The file of proposals" if source == "file" else "Selective Search"


def as_exported(model: Model) -> Model:
    if not left_out(model):
        return model
    rules = model.description.regions.model_copy(update={"source": "rpn"})
    return replace(model, description=model.description.model_copy(update={"regions": rules}))


def map50(
    model: Model, truth: Split, records: Sequence[ImageRecord], cached: Cached, hardware: Hardware
) -> float | None:
    """Of the default method, on those images of `truth`."""
    rules, decide = model.description.regions, model.decider()
    assert isinstance(rules, RegionRules)
    head = Describer(model.network_weights(), rules, hardware)

    def detect(record: ImageRecord) -> tuple[str, Detections]:
        (found, proposals), size = cached(record), (record.width, record.height)
        return record.name, decide(head(found, size, proposals), *size)

    with torch_threads(1):
        detections = dict(thread_map(detect, records))
    return evaluate(truth.part(list(detections)), detections)["mAP50"]


def cost(
    model: Model, truth: Split, records: Sequence[ImageRecord], cached: Cached, hardware: Hardware
) -> str | None:
    """mAP50 with and without, in words; None where the images hold nothing to find."""
    resolution = model.description.backbone.resolution
    assert resolution
    drawn = sorted(records, key=lambda record: record.sha256)  # a fair draw
    cells = np.cumsum([resolution.cells(record.width, record.height) for record in drawn])
    drawn = drawn[: np.searchsorted(cells, MAX_CELLS) + 1]
    before, after = (map50(m, truth, drawn, cached, hardware) for m in (model, as_exported(model)))
    if before is None or after is None:
        return None
    share = f"{len(drawn)} of " if len(drawn) < len(records) else ""
    return (
        f"On {share}the project's {plural(len(records), 'test image')}, mAP50 is {before:.3f} with "
        f"it and {after:.3f} without ({after - before:+.3f})."
    )
