"""A frozen transformer's two costly parts, each in torch's own form and in one for CPUs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rcnn.pipeline.networks.kernels import (
    GELU,
    LAYER_NORM_EPSILON,
    NORMALISED,
    exponentiate,
    quantise,
    rescale,
)

HEAD_WIDTH = 64
MAX_WEIGHT = 127


class Dense(nn.Module):
    """A linear layer, after a layer norm without weights, or GELU, as `first` says."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor, first: int) -> None:
        super().__init__()
        self.register_buffer("weight", weight)
        self.register_buffer("bias", bias)
        self.first = first

    def forward(self, tokens: Tensor) -> Tensor:
        if self.first == NORMALISED:
            tokens = functional.layer_norm(tokens, tokens.shape[-1:], eps=LAYER_NORM_EPSILON)
        elif self.first == GELU:
            tokens = functional.gelu(tokens)
        return functional.linear(tokens, self.weight, self.bias)


class IntegerDense(nn.Module):
    """`Dense` on float32 tokens, multiplied in 8 bits, on a CPU with VNNI.

    Each token and each output's weights have a scale of their own, so nothing is calibrated, and
    no image affects another. Without VNNI, oneDNN adds pairs of products in 16 bits, and overflows.
    """

    def __init__(self, weight: Tensor, bias: Tensor, first: int) -> None:
        super().__init__()
        self.steps = weight.abs().amax(dim=1).clamp_(min=1e-20) / MAX_WEIGHT
        levels = (weight / self.steps[:, None]).round_()
        self.sums = levels.sum(dim=1) * self.steps
        self.zeros = torch.zeros(len(bias), dtype=torch.int64)
        self.packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self.bias, self.first = bias, first

    def forward(self, tokens: Tensor) -> Tensor:
        rows = tokens.flatten(0, -2).contiguous().numpy()
        levels, scales = np.empty(rows.shape, np.uint8), np.empty((len(rows), 2), np.float32)
        quantise(rows, self.first, levels, scales)
        # The input's scale and zero, the weights with theirs, no bias, the output's, no activation.
        products = torch.ops.onednn.qlinear_pointwise(
            *(torch.from_numpy(levels), 1.0, 0),
            *(self.packed, self.steps, self.zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        rescale(products.numpy(), scales, self.sums.numpy(), self.bias.numpy())
        return products.unflatten(0, tokens.shape[:-1])


def fused_attention(projected: Tensor) -> Tensor:
    """From (batch, tokens, 3 x width) queries, already scaled, keys and values to one width."""
    query, key, value = projected.unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
    mixed = functional.scaled_dot_product_attention(query, key, value, scale=1)
    return mixed.transpose(1, 2).flatten(2)


def headwise_attention(projected: Tensor) -> Tensor:
    """`fused_attention` as plain bfloat16 products, one head at a time.

    On a CPU without AMX, torch's fused attention is no faster in bfloat16 than in float32,
    whereas plain products do use the AVX-512 bfloat16 instructions. One head's scores stay in
    cache, where those of all heads would not.
    """
    parts = projected.bfloat16().unflatten(2, (3, -1, HEAD_WIDTH)).permute(0, 3, 2, 1, 4)
    batch, heads, _, count, _ = parts.shape
    scores = parts.new_empty(count, count)
    mixed, totals = (
        parts.new_empty(batch, heads, count, HEAD_WIDTH),
        torch.empty(batch, heads, count),
    )
    for image in range(batch):
        for head, (query, key, value) in enumerate(parts[image]):
            torch.mm(query, key.T, out=scores)
            exponentiate(scores.view(torch.uint16).numpy(), totals[image, head].numpy())
            torch.mm(scores, value, out=mixed[image, head])
    joined = projected.new_empty(batch, count, heads, HEAD_WIDTH)
    torch.div(mixed, totals[..., None], out=joined.transpose(1, 2))
    return joined.flatten(2)
