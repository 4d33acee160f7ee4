"""Truncated SVD of the fully connected layers (Fast R-CNN, section 3.1)."""

import torch
from torch import nn

from rcnn.pipeline.arrays import Arrays
from rcnn.pipeline.papers.network import PaperNetwork

LAYERS = ("fc6", "fc7")


def factors(weights: Arrays, ranks: list[int]) -> Arrays:
    """For fc6 and then fc7, the two layers whose product is nearest to it at that rank."""
    found = {}
    for layer, rank in zip(LAYERS, ranks, strict=False):
        matrix = torch.tensor(weights[f"network.{layer}.weight"])
        # The left singular vectors, from the smaller square; the eigenvalues come rising.
        left = torch.linalg.eigh(matrix @ matrix.T).eigenvectors[:, -rank:]
        found[f"network.{layer}.0.weight"] = (left.T @ matrix).numpy()
        found[f"network.{layer}.1.weight"] = left.numpy()
        found[f"network.{layer}.1.bias"] = weights[f"network.{layer}.bias"]
    return found


def make_room(network: PaperNetwork, weights: Arrays) -> None:
    """Split in two each layer that `weights` holds as factors."""
    for layer in LAYERS:
        if (first := weights.get(f"network.{layer}.0.weight")) is not None:
            (rank, inputs), outputs = first.shape, len(weights[f"network.{layer}.1.bias"])
            pair = nn.Linear(inputs, rank, bias=False), nn.Linear(rank, outputs)
            setattr(network, layer, nn.Sequential(*pair))
