import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.boxes import decode, pairwise_iou
from rcnn.pipeline.learning import examples, losses
from rcnn.pipeline.learning.optimiser import ITERATIONS, MOMENTUM, MUON_GAIN, Learner, orthogonalise
from rcnn.pipeline.networks.network import cell_centres
from tests.learning.regions import random_boxes

seeds = st.integers(0, 10**6).map(np.random.default_rng)


@given(seeds)
def test_giou_equals_torchvision(random):
    first, second = random_boxes(random, 20), random_boxes(random, 20)
    expected = torchvision.ops.generalized_box_iou_loss(*map(torch.tensor, (first, second)))
    found = losses.giou_losses(torch.tensor(first), second)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@given(seeds)
def test_focal_loss_on_hard_targets_equals_torchvision(random):
    logits, targets = torch.tensor(random.normal(0, 3, 30)), random.integers(0, 2, 30) * 1.0
    expected = torchvision.ops.sigmoid_focal_loss(logits, torch.tensor(targets), -1, 1.5)
    torch.testing.assert_close(losses.focal_losses(logits, targets, 1.5), expected)


@given(seeds)
def test_training_moves_boxes_as_detection_does(random):
    regions, offsets = random_boxes(random, 9), random.normal(0, 3, (9, 4)).astype(np.float32)
    found = losses._refined(regions, torch.tensor(offsets))
    np.testing.assert_allclose(found, decode(regions, offsets), rtol=1e-4, atol=1e-5)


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
    ours = Learner(theirs.detach().clone(), theirs.detach().clone(), is_hidden)
    if is_hidden:
        optimiser = torch.optim.Muon(
            [theirs], 0.01 * MUON_GAIN, 0.5 / MUON_GAIN, MOMENTUM, ns_steps=ITERATIONS
        )
    else:
        optimiser = torch.optim.AdamW([theirs], 0.01, weight_decay=0.5)
    for step in range(5):
        gradients = list(torch.randn(3, 8, 20, generator=generator))
        theirs.grad = sum(gradients) / 3
        optimiser.step()
        ours.update(gradients, step, 0.01, 0.5)
    # torch's Muon rounds to bfloat16; the weights move by about 0.1.
    torch.testing.assert_close(ours.weight, theirs, atol=6e-3 if is_hidden else 1e-6, rtol=0)
