"""An ONNX graph under construction, whose values behave like NumPy arrays.

NumPy hands its functions to a `Value`, which records them as nodes. So plain array code, such as
`boxes.decode`, runs unchanged. Only what the export uses is here; the rest raises TypeError.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper, numpy_helper

OPSET = 20
END = np.iinfo(np.int64).max
Array = Any  # a `Value`, in code that also hands it to functions typed for NumPy's arrays

ARITHMETIC = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "remainder": "Mod",
    "matmul": "MatMul",
    "negative": "Neg",
    "absolute": "Abs",
    "minimum": "Min",
    "maximum": "Max",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "floor": "Floor",
    "ceil": "Ceil",
    "rint": "Round",
}
LOGIC = {
    "equal": "Equal",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "bitwise_and": "And",
    "bitwise_or": "Or",
    "invert": "Not",
}
COMPOUND: dict[str, Callable[..., Array]] = {
    "not_equal": lambda a, b: ~(a == b),
    "log1p": lambda a: np.log(1 + a),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    # Whole numbers round towards zero, so they must not be negative.
    "floor_divide": lambda a, b: np.floor(a / b) if a.dtype.kind == "f" else a.then("Div", b),
}


def onnx_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []  # of the innermost body being written
        self.weights: dict[str, onnx.TensorProto] = {}  # of the outermost graph, which all can see
        self._numbers = itertools.count()

    def value(self, dtype: Any, name: str | None = None) -> Array:
        """A value that an input or a node is yet to give."""
        return Value(self, name or f"v{next(self._numbers)}", np.dtype(dtype))

    def lift(self, item: Any, dtype: Any = None) -> Array:
        """A value from a value, a constant, or a list of either."""
        if isinstance(item, list | tuple) and any(isinstance(part, Value) for part in item):
            item = np.concatenate([part[None] for part in self.alike(item)])
        if isinstance(item, Value):
            return item if dtype is None else item.astype(dtype)
        array = np.asarray(item, dtype)
        value = self.value(array.dtype)
        self.weights[value.name] = numpy_helper.from_array(array, value.name)
        return value

    def alike(self, items: Sequence[Any]) -> list[Array]:
        """Values of the one type to which NumPy would promote the items."""
        items = [item if type(item) in (int, float) else self.lift(item) for item in items]
        dtype = np.result_type(*(getattr(item, "dtype", item) for item in items))
        return [self.lift(item, dtype) for item in items]

    def node(self, kind: str, inputs: Sequence[Any], dtypes: list[Any], **options: Any) -> Array:
        """Any ONNX operator's outputs, given their types."""
        names, outputs = [self.lift(item).name for item in inputs], list(map(self.value, dtypes))
        self.nodes.append(helper.make_node(kind, names, [v.name for v in outputs], **options))
        return outputs

    def arange(self, count: Array) -> Array:
        return self.node("Range", [0, count, 1], [np.int64])[0]

    def branch(self, test: Array, then: Callable[[], Array], other: Callable[[], Array]) -> Array:
        """`then()` if the test holds and `other()` if not; only that one runs."""
        first, (result,) = self._body(lambda: [then()], [])
        second, _ = self._body(lambda: [other()], [])
        return self.node("If", [test], [result.dtype], then_branch=first, else_branch=second)[0]

    def loop(
        self,
        count: Array,
        step: Callable[..., Sequence[Array]],
        *state: Any,
        going: Callable[..., Array] | None = None,
    ) -> list[Array]:
        """Run `step(index, *state)` up to `count` times, and while `going(*state)`.

        It returns the next state, and after that any values to collect. The loop returns the last
        state, and after that those values, stacked.
        """
        start = list(map(self.lift, state))
        inputs = list(map(self.value, [np.int64, bool, *(value.dtype for value in start)]))

        def once(index: Array, _: Array, *current: Array) -> list[Array]:
            results = step(index.reshape(), *current)
            return [going(*results[: len(start)]) if going else True, *results]

        body, (_, *results) = self._body(once, inputs)
        return self._repeat(body, [count, going(*start) if going else True, *start], results)

    def joined(self, count: Array, step: Callable[[Array], Sequence[Array]]) -> list[Array]:
        """The columns of `step(0)` to `step(count - 1)`, each concatenated; `count` is not 0."""
        body, (_, *columns) = self._body(
            lambda index, _: [True, *step(index.reshape())], [self.value(int), self.value(bool)]
        )
        # Their lengths differ, so the loop cannot stack them; it carries a list of each.
        empty = []
        for end, column in zip(body.output[1:], columns, strict=True):
            kind, before, after = onnx_type(column.dtype), self.value(bool), self.value(bool)
            empty += self.node("SequenceEmpty", [], [column.dtype], dtype=kind)
            body.node.append(
                helper.make_node("SequenceInsert", [before.name, column.name], [after.name])
            )
            body.input.append(helper.make_tensor_sequence_value_info(before.name, kind, None))
            end.CopyFrom(helper.make_tensor_sequence_value_info(after.name, kind, None))
        lists = self._repeat(body, [count, True, *empty], columns)
        return [parts.then("ConcatFromSequence", axis=0) for parts in lists]

    def _repeat(self, body: onnx.GraphProto, inputs: list[Any], like: list[Array]) -> list[Array]:
        for scalar in body.input[:2]:
            scalar.type.tensor_type.shape.SetInParent()
        return self.node("Loop", inputs, [value.dtype for value in like], body=body)

    def _body(
        self, write: Callable[..., list[Array]], inputs: list[Array]
    ) -> tuple[onnx.GraphProto, list[Array]]:
        outer, self.nodes = self.nodes, []
        outputs = [self.lift(item).then("Identity") for item in write(*inputs)]
        starts, ends = ([value.declared() for value in values] for values in (inputs, outputs))
        body = helper.make_graph(self.nodes, f"body{next(self._numbers)}", starts, ends)
        self.nodes = outer
        return body, outputs


class Value(NDArrayOperatorsMixin):
    """A tensor whose type is known now, and whose shape is known only when the graph runs."""

    def __init__(self, graph: Graph, name: str, dtype: np.dtype) -> None:
        self.graph, self.name, self.dtype = graph, name, dtype

    def declared(self, shape: list[int | str] | None = None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, onnx_type(self.dtype), shape)

    def then(self, kind: str, *others: Any, dtype: Any = None, **options: Any) -> Array:
        """An operator with this as its first input, and one output, by default of this type."""
        return self.graph.node(kind, [self, *others], [dtype or self.dtype], **options)[0]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *items: Any, **options: Any) -> Array:
        name, values = ufunc.__name__, self.graph.alike(items)
        if method != "__call__" or options or name not in ARITHMETIC | LOGIC | COMPOUND:
            return NotImplemented
        if name in COMPOUND:
            return COMPOUND[name](*values)
        if name == "divide" and values[0].dtype.kind != "f":
            values = [value.astype(float) for value in values]
        kind = (ARITHMETIC | LOGIC)[name]
        return values[0].then(kind, *values[1:], dtype=bool if name in LOGIC else None)

    def __array_function__(self, function: Any, _: Any, items: Any, options: Any) -> Array:
        if function is np.where:
            values = self.graph.alike(items[1:])
            return self.graph.node("Where", [items[0], *values], [values[0].dtype])[0]
        if function in (np.concatenate, np.hstack):  # the latter of matrices only
            first, *rest = self.graph.alike(items[0])
            return first.then("Concat", *rest, axis=options.get("axis", int(function is np.hstack)))
        return self.graph.lift(items[0]).clip(*items[1:]) if function is np.clip else NotImplemented

    def __getitem__(self, index: Any) -> Array:
        """Slices without steps, None, numbers, and at most one array: of indices, or a 1-D mask."""
        result = self
        for place, part in reversed(list(enumerate(index if type(index) is tuple else [index]))):
            axis = sum(before is not None for before in index[:place]) if place else 0
            if part is None:
                result = result.then("Unsqueeze", [axis])
            elif not isinstance(part, slice):
                part = self.graph.lift(part)
                result = result.then(
                    "Compress" if part.dtype == bool else "Gather", part, axis=axis
                )
            elif part.start is not None or part.stop is not None:
                start = 0 if part.start is None else part.start
                stop = END if part.stop is None else part.stop
                result = result.then("Slice", [start], [stop], [axis])
        return result

    def __bool__(self) -> bool:
        raise TypeError("A graph's value cannot steer Python; use np.where or Graph.branch.")

    __iter__ = None  # Python would otherwise index it for ever

    @property
    def shape(self) -> Array:
        return self.then("Shape", dtype=np.int64)

    @property
    def T(self) -> Array:
        return self.then("Transpose")

    def astype(self, dtype: Any) -> Array:
        same = self.dtype == np.dtype(dtype)
        return self if same else self.then("Cast", dtype=np.dtype(dtype), to=onnx_type(dtype))

    def reshape(self, *sides: Any) -> Array:
        return self.then("Reshape", self.graph.lift(sides, np.int64))

    def transpose(self, *axes: int) -> Array:
        return self.then("Transpose", perm=axes)

    def clip(self, low: Any, high: Any) -> Array:
        return np.minimum(np.maximum(cast(Array, self), low), high)

    def min(self, axis: int) -> Array:
        return self.then("ReduceMin", [axis], keepdims=0)

    def max(self, axis: int) -> Array:
        return self.then("ReduceMax", [axis], keepdims=0)

    def sum(self, axis: int) -> Array:
        return self.then("ReduceSum", [axis], keepdims=0)

    def argmax(self) -> Array:
        """Of a 1-D value; the first of equals."""
        return self.then("ArgMax", dtype=np.int64, keepdims=0)
