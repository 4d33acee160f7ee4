"""Muon (Jordan et al. 2024) for the hidden matrices, and AdamW for the other weights.

Muon replaces a matrix's momentum by the nearest orthogonal matrix, so that rare directions are
learned as fast as common ones. torch's own always computes in bfloat16, which many CPUs only
emulate, and on one thread here. Ours takes the network's type, and updates each weight by itself.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from rcnn.pipeline.networks.device import Hardware

MOMENTUM = 0.9
SQUARES_MOMENTUM = 0.999
MUON_GAIN = 15  # Muon's learning rate over AdamW's
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the paper's polynomial
ITERATIONS = 4


class Learner:
    """One of the network's weights, its float32 original, and its moments."""

    def __init__(self, weight: Tensor, is_hidden: bool, batch: int, hardware: Hardware) -> None:
        """`weight` is moved to the hardware's device and type; forks share it, and the rest."""
        zeros = torch.zeros_like(weight)
        state = {"value": weight, "momentum": zeros} | ({} if is_hidden else {"squares": zeros})
        self.state = {name: hardware.shared(tensor) for name, tensor in state.items()}
        self.gradients = [hardware.shared(zeros.to(hardware.dtype)) for _ in range(batch)]
        self.weight, weight.data = weight, hardware.shared(weight.to(hardware.dtype))

    @torch.no_grad()
    def update(self, step: int, rate: float, decay: float) -> None:
        """Take step number `step`, from 0, along the mean of `gradients`."""
        value, momentum = self.state["value"], self.state["momentum"]
        gradient = self.gradients[0].to(torch.float32, copy=True)
        for other in self.gradients[1:]:
            gradient += other
        gradient /= len(self.gradients)
        momentum.lerp_(gradient, 1 - MOMENTUM)
        if value.ndim > 1:
            value *= 1 - rate * decay
        if (squares := self.state.get("squares")) is None:
            ahead = gradient.lerp_(momentum, MOMENTUM)  # Nesterov's
            value.sub_(orthogonalise(ahead, self.weight.dtype), alpha=rate * MUON_GAIN)
        else:
            squares.lerp_(gradient.square_(), 1 - SQUARES_MOMENTUM)
            spread = (squares / (1 - SQUARES_MOMENTUM ** (step + 1))).sqrt_().add_(1e-8)
            value.addcdiv_(momentum, spread, value=-rate / (1 - MOMENTUM ** (step + 1)))
        self.weight.copy_(value)


def share_out(learners: Iterable[Learner], count: int) -> list[list[Learner]]:
    """Groups whose updates take about equally long."""

    def cost(learner: Learner) -> int:
        return learner.weight.numel() * (1 if "squares" in learner.state else len(learner.weight))

    shares: list[list[Learner]] = [[] for _ in range(count)]
    for learner in sorted(learners, key=cost, reverse=True):
        min(shares, key=lambda share: sum(map(cost, share))).append(learner)
    return shares


def orthogonalise(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """A matrix no taller than wide, with all its singular values moved to about 1.

    The iterations go two at a time on the small Gram matrix, which halves the wide products. More
    at a time would blow up bfloat16's rounding.
    """
    result = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for _ in range(ITERATIONS // 2):
        gram = result @ result.T
        first = _factor(gram)
        result = (_factor(first @ gram @ first) @ first) @ result
    return result


def _factor(gram: Tensor) -> Tensor:
    """What one iteration multiplies a matrix by, from that matrix times its transpose."""
    linear, cubic, quintic = NEWTON_SCHULZ
    factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
    factor.diagonal().add_(linear)
    return factor
