import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.models.detection._utils import BoxCoder

from rcnn.pipeline.boxes import pairwise_iou
from rcnn.pipeline.learning import examples, losses
from rcnn.pipeline.learning.optimiser import ITERATIONS, MOMENTUM, MUON_GAIN, Learner, orthogonalise
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.network import cell_centres
from tests.learning.regions import random_boxes

seeds = st.integers(0, 10**6).map(np.random.default_rng)


def check(found, expected, by):
    """Our losses and gradients, against torch's and autograd's."""
    np.testing.assert_allclose(found[0], expected.detach(), 1e-4, 1e-5)
    np.testing.assert_allclose(found[1], torch.autograd.grad(expected.sum(), by)[0], 1e-3, 1e-4)


def giou(boxes, targets):
    return torchvision.ops.generalized_box_iou_loss(boxes, torch.tensor(targets), eps=0)


@given(seeds)
def test_giou_equals_torchvision(random):
    first, second = (random_boxes(random, 20).astype(float) for _ in range(2))
    boxes = torch.tensor(first, requires_grad=True)
    check(losses.giou_losses(first, second), giou(boxes, second), boxes)


@given(seeds, st.sampled_from([1.5, 2]))
def test_focal_loss_equals_torchvisions_on_hard_targets_and_its_formula_on_soft(random, focus):
    given, hard, soft = random.normal(0, 5, 30), random.integers(0, 2, 30) * 1.0, random.random(30)
    logits = torch.tensor(given, requires_grad=True)
    expected = torchvision.ops.sigmoid_focal_loss(logits, torch.tensor(hard), -1, focus)
    check(losses.focal_losses(given, hard, focus), expected, logits)
    entropy = binary_cross_entropy_with_logits(logits, torch.tensor(soft), reduction="none")
    expected = entropy * (logits.sigmoid() - torch.tensor(soft)).abs() ** focus
    check(losses.focal_losses(given, soft, focus), expected, logits)


@given(seeds)
def test_offsets_learn_as_through_torchvisions_decoder(random):
    regions, targets = (random_boxes(random, 9).astype(float) for _ in range(2))
    given = random.normal(0, 1, (9, 4)) * np.geomspace(0.1, 4, 9)[:, None]
    offsets = torch.tensor(given, requires_grad=True)
    moved = BoxCoder((1, 1, 1, 1)).decode_single(offsets, torch.tensor(regions))
    check(losses.offset_losses(regions, given, targets), giou(moved, targets), offsets)


def test_a_box_takes_its_nine_central_cells_and_a_speck_takes_one():
    centres = cell_centres(8, 12).numpy()
    boxes = np.array([[1, 1, 6, 6], [9.4, 2.4, 9.5, 2.5]], np.float32)
    guesses = np.tile(boxes[0], (96, 1))
    cells, owners, overlaps = losses.assign(centres, guesses, boxes)
    assert cells[owners == 0].tolist() == [12 * y + x for y in (2, 3, 4) for x in (2, 3, 4)]
    assert cells[owners == 1].tolist() == [12 * 2 + 9]
    assert overlaps.tolist() == (owners == 0).tolist()
    assert [len(part) for part in losses.assign(centres, guesses, boxes[:0])] == [0, 0, 0]


def test_overlaps_in_pieces_equal_those_at_once(monkeypatch):
    monkeypatch.setattr(examples, "MAX_PAIRS", 50)
    random = np.random.default_rng(0)
    regions, boxes = random_boxes(random, 40), random_boxes(random, 7)
    overlaps = pairwise_iou(regions, boxes)
    np.testing.assert_equal(
        examples.best_match(regions, boxes), (overlaps.max(1), overlaps.argmax(1))
    )


def test_orthogonalising_keeps_the_directions_and_evens_their_sizes():
    matrix = (
        torch.randn(16, 40, generator=torch.manual_seed(0)) * torch.logspace(0, -1, 16)[:, None]
    )
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    sizes = left.T @ orthogonalise(matrix, torch.float32) @ right.T
    assert sizes.diag().min() > 0.6
    assert sizes.diag().max() < 1.25
    assert (sizes - sizes.diag().diag()).abs().max() < 1e-3


@pytest.mark.parametrize("is_hidden", [False, True])
def test_updates_equal_those_of_torchs_optimisers(is_hidden):
    generator = torch.manual_seed(0)
    theirs = torch.randn(8, 20, generator=generator).requires_grad_()
    ours = Learner(theirs.detach().clone(), is_hidden, 3, choose_hardware("cpu", "float32"))
    if is_hidden:
        optimiser = torch.optim.Muon(
            [theirs], 0.01 * MUON_GAIN, 0.5 / MUON_GAIN, MOMENTUM, ns_steps=ITERATIONS
        )
    else:
        optimiser = torch.optim.AdamW([theirs], 0.01, weight_decay=0.5)
    for step in range(5):
        ours.gradients = gradients = list(torch.randn(3, 8, 20, generator=generator))
        theirs.grad = sum(gradients) / 3
        optimiser.step()
        ours.update(step, 0.01, 0.5)
    # torch's Muon rounds to bfloat16; the weights move by about 0.1.
    torch.testing.assert_close(ours.weight, theirs, atol=6e-3 if is_hidden else 1e-6, rtol=0)
