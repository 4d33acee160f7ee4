"""The loops between a CPU's matrix products, each of which goes over a row while it is in cache.

They have no branches and call no library, so that the compiler can use vector instructions.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy import float32, int32, uint32

LAYER_NORM_EPSILON = 1e-6
MAX_LEVEL = 255
PLAIN, NORMALISED, GELU = range(3)  # what `quantise` does to a row first
# Least-squares fits. One is of 2^x for x from -0.5 to 0.5; the other of the normal distribution's
# logit over x, in bits and as a function of x^2, which holds up to GELU_REACH.
POWER = 0.99992807, 0.69326099, 0.24261112, 0.05517167
LOGIT = 2.30112131, 0.10677573, -0.00101426
GELU_REACH = 7
LOG2_E = math.log2(math.e)

kernel = numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
inline = numba.njit(inline="always", fastmath=True, error_model="numpy")


def _bit_cast(source: Any, target: Any) -> Any:
    """A function for kernels that takes the bits of one type as another's."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(*arguments, context.get_value_type(target))

    return intrinsic(lambda context, value: (target(source), generate))


_as_float, _as_bits = _bit_cast(numba.uint32, numba.float32), _bit_cast(numba.float32, numba.uint32)


@inline
def _from_bfloat16(bits: Any) -> Any:
    """numpy has no such type, so its arrays are of uint16: a float32's upper half."""
    return _as_float(uint32(uint32(bits) << 16))


@inline
def _to_bfloat16(value: Any) -> Any:
    return uint32(_as_bits(value) + uint32(0x8000)) >> 16


@inline
def _exp2(x: Any) -> Any:
    """2^x, to a relative 1e-4."""
    x = min(max(x, float32(-100)), float32(100))
    whole = np.rint(x)
    rest = x - whole
    a, b, c, d = float32(POWER[0]), float32(POWER[1]), float32(POWER[2]), float32(POWER[3])
    power = a + rest * (b + rest * (c + rest * d))
    return _as_float(uint32(_as_bits(power) + uint32(int32(whole) << 23)))


@inline
def _gelu(x: Any) -> Any:
    square = min(x * x, float32(GELU_REACH**2))
    logit = x * (float32(LOGIT[0]) + square * (float32(LOGIT[1]) + square * float32(LOGIT[2])))
    return x / (float32(1) + _exp2(-logit))


@inline
def _ordered(bits: Any) -> Any:
    """Turns a float's bits into an integer of the same order, and back.

    The compiler vectorises the largest of many integers, but not that of floats.
    """
    return int32(int32(bits) ^ int32((int32(bits) >> 31) & 0x7FFFFFFF))


@kernel
def quantise(rows: np.ndarray, first: int, levels: np.ndarray, scales: np.ndarray) -> None:
    """Write each float32 row as `levels * step + low`, and its (step, low) in `scales`."""
    width = rows.shape[1]
    row = np.empty(width, np.float32)
    for i in range(len(rows)):
        given = rows[i]
        if first == GELU:
            for j in range(width):
                row[j] = _gelu(given[j])
        else:
            for j in range(width):
                row[j] = given[j]
        least, most = int32(2**31 - 1), int32(-(2**31))
        for j in range(width):
            rank = _ordered(_as_bits(row[j]))
            least, most = min(least, rank), max(most, rank)
        low, high = _as_float(uint32(_ordered(least))), _as_float(uint32(_ordered(most)))
        step = max(high - low, float32(1e-20)) / float32(MAX_LEVEL)
        gain = float32(1) / step
        for j in range(width):
            levels[i, j] = int32((row[j] - low) * gain + float32(0.5))
        if first == NORMALISED:  # which changes no level
            mean, variance = float32(0), float32(0)
            for j in range(width):
                mean += row[j]
            mean /= float32(width)
            for j in range(width):
                variance += (row[j] - mean) * (row[j] - mean)
            spread = np.sqrt(variance / float32(width) + float32(LAYER_NORM_EPSILON))
            step, low = step / spread, (low - mean) / spread
        scales[i, 0], scales[i, 1] = step, low


@kernel
def rescale(products: np.ndarray, scales: np.ndarray, sums: np.ndarray, bias: np.ndarray) -> None:
    """Turn the products of `quantise`'s levels with weights into those of its rows, plus a bias.

    `sums` holds each output's sum of weights.
    """
    for i in range(len(products)):
        step, low = scales[i, 0], scales[i, 1]
        for j in range(products.shape[1]):
            products[i, j] = products[i, j] * step + (low * sums[j] + bias[j])


@kernel
def exponentiate(scores: np.ndarray, totals: np.ndarray) -> None:
    """Softmax along each bfloat16 row, in place, except for the division by its total."""
    for i in range(len(scores)):
        row, most, total = scores[i], int32(-(2**31)), float32(0)
        for j in range(len(row)):
            most = max(most, _ordered(_as_bits(_from_bfloat16(row[j]))))
        top = _as_float(uint32(_ordered(most)))
        for j in range(len(row)):
            weight = _exp2((_from_bfloat16(row[j]) - top) * float32(LOG2_E))
            row[j] = _to_bfloat16(weight)
            total += weight
        totals[i] = total
