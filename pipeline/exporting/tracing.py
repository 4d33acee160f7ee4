"""torch code as a part of a graph."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from onnx import helper
from torch import Tensor, nn

from rcnn.pipeline.exporting.graph import OPSET, Array, Graph

Traced = Callable[..., list[Array]]


class Free(int):
    """The length, in an example, of an axis that may have any length. torch would fix 0 or 1."""


class _Call(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.owner, self.function = owner, function

    def forward(self, inputs: list[Tensor]) -> Sequence[Tensor]:
        return self.function(*inputs)


def trace(
    graph: Graph,
    owner: nn.Module,
    function: Callable[..., Sequence[Tensor]],
    *shapes: Sequence[int],
) -> Traced:
    """`function` as one on the graph's values. However often it is called, its weights count once.

    Args:
        owner: the module that holds those weights.
        shapes: an example for each of the arguments, which are float32.
    """
    free = [
        {axis: torch.export.Dim.DYNAMIC for axis, side in enumerate(shape) if type(side) is Free}
        for shape in shapes
    ]
    examples = [torch.zeros(*map(int, shape)) for shape in shapes]
    with _quiet(), torch.no_grad():
        program = torch.onnx.export(
            _Call(owner, function).eval(),
            (examples,),
            dynamic_shapes=(free,),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    part, shared = program.model_proto.graph, {}
    for weight in part.initializer:
        shared[weight.name] = graph.lift(onnx.numpy_helper.to_array(weight)).name
    part.ClearField("initializer")

    def call(*arguments: Array) -> list[Array]:
        names = {
            end.name: argument.astype("float32").name
            for end, argument in zip(part.input, arguments, strict=True)
        }
        names |= shared | {"": ""}  # the last stands for an input that is left out
        for node in part.node:  # written anew, without torch's notes on source files
            names |= {name: graph.value(bool).name for name in node.output if name}
            inputs, outputs = ([names[name] for name in side] for side in (node.input, node.output))
            graph.nodes.append(helper.make_node(node.op_type, inputs, outputs))
            graph.nodes[-1].attribute.extend(node.attribute)
        return [graph.value(_dtype(end), names[end.name]) for end in part.output]

    return call


def _dtype(end: onnx.ValueInfoProto) -> Any:
    return helper.tensor_dtype_to_np_dtype(end.type.tensor_type.elem_type)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's warnings concern torch's own insides."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
