"""The CPU's own layers, against torch's."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks import device, kernels, layers

seeds = st.integers(0, 10**6).map(np.random.default_rng)
FIRST = {
    kernels.PLAIN: lambda rows: rows,
    kernels.NORMALISED: lambda rows: functional.layer_norm(rows, rows.shape[1:], eps=1e-6),
    kernels.GELU: functional.gelu,
}
HAS_VNNI = bool({"avx512_vnni", "avx_vnni"} & set(device.cpu_features()))
needs_vnni = pytest.mark.skipif(not HAS_VNNI, reason="this CPU has no VNNI")


@given(seeds, st.sampled_from(list(FIRST)), st.integers(2, 200), st.floats(0.01, 300))
def test_levels_are_within_half_a_step_of_torchs_values(random, first, width, spread):
    rows = random.normal(random.normal(0, spread), spread, (5, width)).astype(np.float32)
    rows[0] = 0
    levels, scales = np.empty(rows.shape, np.uint8), np.empty((5, 2), np.float32)
    kernels.quantise(rows, first, levels, scales)
    expected = FIRST[first](torch.tensor(rows).double()).numpy()
    steps, lows = scales[:, :1], scales[:, 1:]
    slack = 0.501 * steps + 1e-4 * (1 + np.abs(expected))
    assert (np.abs(levels * steps + lows - expected) <= slack).all()
    np.testing.assert_allclose(255 * steps[:, 0], np.ptp(expected, axis=1), 1e-3, 1e-3)


@given(seeds, st.integers(1, 200), st.floats(0.01, 300))
def test_exponentials_over_their_total_are_the_softmax(random, width, spread):
    scores = torch.tensor(random.normal(random.normal(0, spread), spread, (3, width))).bfloat16()
    expected, totals = scores.float().softmax(dim=1), torch.empty(3)
    kernels.exponentiate(scores.view(torch.uint16).numpy(), totals.numpy())
    torch.testing.assert_close(scores / totals[:, None], expected, rtol=2**-7, atol=1e-9)


def test_headwise_attention_equals_the_fused_one():
    projected = torch.randn(2, 37, 3 * 128, generator=torch.manual_seed(0)) * 0.5
    found = layers.headwise_attention(projected)
    torch.testing.assert_close(found, layers.fused_attention(projected), atol=0.02, rtol=0)


@needs_vnni
@pytest.mark.parametrize("first", FIRST)
def test_an_integer_layer_is_close_to_the_exact_one_token_by_token(first):
    generator = torch.manual_seed(0)
    weight, bias = torch.randn(48, 96, generator=generator), torch.randn(48, generator=generator)
    tokens = torch.randn(2, 9, 96, generator=generator) * torch.logspace(-1, 3, 9)[:, None]
    integer, expected = layers.IntegerDense(weight, bias, first), layers.Dense(weight, bias, first)
    errors = (integer(tokens) - expected(tokens)).norm(dim=2) / expected(tokens).norm(dim=2)
    assert errors.max() < 0.02
    assert integer(tokens)[1, 4].equal(integer(tokens[1:, 4:5])[0, 0])


@needs_vnni
def test_the_largest_products_do_not_overflow():
    tokens = torch.tensor([[0.0] + [255] * 3071])
    found = layers.IntegerDense(torch.full((16, 3072), 127.0), torch.zeros(16), kernels.PLAIN)
    assert found(tokens)[0].tolist() == pytest.approx([3071 * 255 * 127] * 16)


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        (["avx2"], "float32"),
        (["avx2", "avx_vnni"], "int8 and float32"),
        (["avx512_vnni", "avx512_bf16"], "int8 and bfloat16"),
        (["avx512_vnni", "avx512_bf16", "amx_bf16"], "bfloat16"),
    ],
)
def test_the_precision_follows_the_processor(monkeypatch, features, expected):
    monkeypatch.setattr(device, "cpu_features", lambda: features)
    assert str(device.choose_hardware("cpu")) == f"cpu, {expected}"
    assert str(device.choose_hardware("cpu", "float32")) == "cpu, float32"


def test_int8_is_refused_where_it_would_overflow(monkeypatch):
    monkeypatch.setattr(device, "cpu_features", lambda: ["avx2"])
    with pytest.raises(InputError, match="int8 needs a CPU with VNNI"):
        device.choose_hardware("cpu", "int8")
