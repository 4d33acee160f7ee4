"""Named arrays as safetensors bytes: self-describing, the same each time, and free of code."""

import numpy as np
import safetensors.numpy

Arrays = dict[str, np.ndarray]


def pack(arrays: Arrays, metadata: dict[str, str] | None = None) -> bytes:
    # safetensors writes an array's memory as it lies, so it must be in C order.
    ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(ordered, metadata)


def unpack(data: bytes) -> Arrays:
    return safetensors.numpy.load(data)
