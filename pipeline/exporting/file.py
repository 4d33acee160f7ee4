"""The ONNX file: its inputs, its outputs and its metadata."""

import json
from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper

from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.exporting.deciding import decide
from rcnn.pipeline.exporting.graph import OPSET, Array, Graph
from rcnn.pipeline.exporting.selecting import indices

PRODUCER = "rcnn"
MAX_WEIGHTS = 2**31 - 2**24  # bytes; protobuf stops at 2 GiB, and the nodes need some room
USAGE = (
    "image: uint8 RGB, (height, width, 3). threshold, optional: the lowest score reported, for all "
    "classes or for each. boxes: (x1, y1, x2, y2) in pixels, surest first. scores: probabilities. "
    "labels: indices into the metadata's classes."
)


def export(model: Model, describe: Callable[[Array], dict[str, Array]]) -> bytes:
    """The whole detector, given the part of it that describes an image's regions."""
    about, graph = model.description, Graph()
    image, threshold = graph.value(np.uint8, "image"), graph.value(np.float32, "threshold")
    boxes, scores, labels = decide(model.decider(), describe(image), image.shape[1], image.shape[0])
    scores = scores.astype(np.float32)
    defaults = [about.calibration.thresholds[name] for name in about.classes]
    limits = graph.branch(
        threshold.then("OptionalHasElement", dtype=bool),
        lambda: threshold.then("OptionalGetElement").reshape(-1).then("Expand", [len(defaults)]),
        lambda: graph.lift(defaults, np.float32),
    )
    kept = indices(scores >= limits[labels])

    # A weight of the same name would also give it a default, but onnxruntime warns of those.
    optional = helper.make_optional_type_proto(threshold.declared().type)
    inputs = [image.declared(["height", "width", 3]), helper.make_value_info("threshold", optional)]
    outputs = {
        "boxes": (boxes[kept], ["detections", 4]),
        "scores": (scores[kept], ["detections"]),
        "labels": (labels[kept], ["detections"]),
    }
    file = assemble(graph, inputs, outputs)
    metadata = {
        "method": about.method,
        "backbone": about.backbone.name,
        "classes": json.dumps(about.classes),
        "thresholds": json.dumps(defaults),
    }
    helper.set_model_props(file, metadata)
    file.doc_string = USAGE
    return file.SerializeToString()


def assemble(
    graph: Graph, inputs: list[onnx.ValueInfoProto], outputs: dict[str, tuple[Array, Array]]
) -> onnx.ModelProto:
    """A finished graph; each output is a value and its declared shape."""
    if sum(weight.ByteSize() for weight in graph.weights.values()) > MAX_WEIGHTS:
        raise InputError(
            "The weights pass the 2 GB that one ONNX file can hold; train with a smaller "
            "maps.backbone, or for faster_rcnn with features.svd."
        )
    ends = []
    for name, (value, shape) in outputs.items():
        graph.nodes.append(helper.make_node("Identity", [value.name], [name]))
        ends.append(graph.value(value.dtype, name).declared(shape))
    whole = helper.make_graph(graph.nodes, PRODUCER, inputs, ends)
    opsets = [helper.make_opsetid("", OPSET)]
    file = helper.make_model_gen_version(whole, opset_imports=opsets, producer_name=PRODUCER)
    used = _used(whole)  # a runtime warns of any others
    file.graph.initializer.extend(graph.weights[name] for name in graph.weights if name in used)
    return file


def _used(graph: onnx.GraphProto) -> set[str]:
    names = {name for node in graph.node for name in node.input}
    bodies = (part.g for node in graph.node for part in node.attribute if part.HasField("g"))
    return names.union(*map(_used, bodies))
