"""Running graphs in onnxruntime."""

import numpy as np

from benchmarks.agreement import open_session
from rcnn.pipeline.exporting.file import assemble
from rcnn.pipeline.exporting.graph import Graph


def compiled(function, *dtypes):
    """A function on a graph's values, as one on arrays."""
    graph = Graph()
    inputs = list(map(graph.value, dtypes))
    outputs = {f"out{i}": (value, None) for i, value in enumerate(function(*inputs))}
    file = assemble(graph, [value.declared() for value in inputs], outputs)
    session = open_session(file.SerializeToString())
    return lambda *arrays: session.run(
        None, {v.name: np.asarray(a, v.dtype) for v, a in zip(inputs, arrays, strict=True)}
    )


def assert_alike(found, expected, share=1.0, pixels=0.1, score=0.005):
    """That share of either side's detections has its like on the other."""
    assert (np.diff(found.scores) <= 0).all()
    alike = (
        (abs(found.boxes[:, None] - expected.boxes).max(axis=2) <= pixels)
        & (abs(found.scores[:, None] - expected.scores) <= score)
        & (found.labels[:, None] == expected.labels)
    )
    assert alike.any(axis=1).sum() >= share * len(found)
    assert alike.any(axis=0).sum() >= share * len(expected)
