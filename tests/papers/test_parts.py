import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from torchvision.models.detection import _utils, roi_heads

from rcnn.pipeline.boxes import OFFSET_UNITS, decode, encode
from rcnn.pipeline.papers import resizing, sampling
from rcnn.pipeline.papers.backbones import MEAN
from rcnn.pipeline.papers.compressing import factors
from rcnn.pipeline.papers.pooling import pool_whole, pool_windows, windows
from rcnn.pipeline.papers.rpn import Guesses, anchor_grid
from rcnn.pipeline.papers.tuning import head_loss
from rcnn.pipeline.settings.papers import RCNN, PaperFinetune, Rpn
from tests.learning.regions import objects, random_boxes

seeds = st.integers(0, 10**6)
RANDOM = np.random.default_rng(0)


@given(seeds, st.sampled_from([1, 2, 4]))  # for other grids, torchvision's bins round in floats
def test_roi_pooling_and_its_gradient_equal_torchvisions(seed, grid):
    cells = torch.randn(1, 5, 13, 20, generator=torch.manual_seed(seed), requires_grad=True)
    boxes = (random_boxes(np.random.default_rng(seed), 6) * np.float32([300, 190] * 2)).round()
    ours = pool_windows(cells, windows(boxes, 16, 13, 20, inward=False), [grid])
    last_pixels = torch.tensor(boxes - np.float32([0, 0, 1, 1]))
    theirs = torchvision.ops.roi_pool(cells, [last_pixels], grid, 1 / 16).flatten(1)
    torch.testing.assert_close(ours, theirs)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(x, cells, weights) for x in (ours, theirs)))


@given(st.integers(1, 15), st.integers(1, 9))
def test_pyramid_bins_follow_the_papers_rule(width, height):
    cells = torch.randn(1, 2, 11, 17, generator=torch.manual_seed(width))
    window, expected = cells[0, :, 1 : 1 + height, 2 : 2 + width], []
    for n in 6, 3, 2, 1:
        for channel, i, j in np.ndindex(2, n, n):
            rows = slice(i * height // n, -(-(i + 1) * height // n))
            columns = slice(j * width // n, -(-(j + 1) * width // n))
            expected.append(window[channel, rows, columns].max())
    found = pool_windows(cells, np.array([[2, 1, 2 + width, 1 + height]]), [6, 3, 2, 1])
    assert found.tolist() == [torch.stack(expected).tolist()]


def test_sppnet_rounds_inward_and_no_window_is_empty():
    boxes = np.array([[10, 30, 100, 80], [33, 33, 35, 35], [900, 900, 999, 999.0]])
    assert windows(boxes, 16, 9, 9, True).tolist() == [[1, 2, 7, 5], [2, 2, 3, 3], [8, 8, 9, 9]]
    assert windows(boxes, 16, 9, 9, False).tolist() == [[1, 2, 7, 6], [2, 2, 3, 3], [8, 8, 9, 9]]


@pytest.mark.parametrize(("side", "grid", "kernel"), [(13, 6, 3), (14, 7, 2)])
def test_pool5_is_alexnets_and_vgg16s_own(side, grid, kernel):
    maps = torch.randn(2, 3, side, side)
    assert pool_whole(maps, grid).equal(torch.max_pool2d(maps, kernel, 2).flatten(1))


def test_a_warp_has_its_context_and_the_mean_colour_outside_the_image():
    image = np.zeros((200, 600, 3), np.uint8)
    image[0:195, 100:490] = 255  # the region: at the top edge, and halved in width by the warp
    region = np.array([[100 / 600, 0, 490 / 600, 195 / 200]])
    [warped] = resizing.warp(image, region, 227, 16)
    assert (warped[16:211, 16:211] == 255).all()
    assert not warped[16:216, :16].any()
    assert not warped[16:216, 211:].any()
    assert not warped[211:216].any()
    assert (warped[:16] == np.round(MEAN)).all()
    assert (warped[216:] == np.round(MEAN)).all()


def test_scales():
    assert resizing.scaled_size(500, 375, 600, 1000) == (800, 600)
    assert resizing.scaled_size(200, 500, 600, 1000) == (400, 1000)
    regions = np.array([[0, 0, 1, 1], [0, 0, 0.5, 0.5], [0, 0, 0.1, 0.1]])
    assert resizing.best_scales(regions, [(224, 224), (448, 448), (900, 900)]).tolist() == [0, 1, 2]


def test_anchors_are_the_papers():
    anchors = anchor_grid(Rpn(), 2, 3, 16).reshape(2, 3, 9, 4)
    assert anchors[0, 0, 0].tolist() == [-84, -40, 99 + 1, 55 + 1]  # it gives last pixels
    assert (anchors[0, 0, :, 2:] - anchors[0, 0, :, :2]).tolist() == [
        *([184, 96], [368, 192], [736, 384], [128, 128], [256, 256], [512, 512]),
        *([88, 176], [176, 352], [352, 704]),
    ]
    assert (anchors[1, 2] - anchors[0, 0] == [32, 16, 32, 16]).all()


@given(seeds)
def test_box_coding_equals_torchvisions(seed):
    regions, boxes = np.split(random_boxes(np.random.default_rng(seed), 20), 2)
    coder = _utils.BoxCoder((1, 1, 1, 1))
    offsets = coder.encode_single(torch.tensor(boxes), torch.tensor(regions))
    np.testing.assert_allclose(encode(regions, boxes), offsets, atol=1e-5)
    expected = coder.decode_single(3 * offsets, torch.tensor(regions))
    np.testing.assert_allclose(decode(regions, 3 * offsets.numpy()), expected, atol=1e-4)


def test_the_heads_loss_equals_torchvisions_with_the_papers_knee(monkeypatch):
    smooth = torch.nn.functional.smooth_l1_loss
    monkeypatch.setattr(
        roi_heads.F,
        "smooth_l1_loss",
        lambda *pair, reduction, beta=1: smooth(*pair, reduction=reduction),
    )
    torch.manual_seed(0)
    logits, offsets, targets = torch.randn(6, 3), torch.randn(6, 3, 4), torch.randn(6, 4)
    labels, units = torch.tensor([1, 0, 2, 0, 0, 1]), torch.tensor(OFFSET_UNITS)  # background first
    expected = sum(roi_heads.fastrcnn_loss(logits, offsets.flatten(1), [labels], [targets]))
    layers = {"logits": logits.roll(-1, 1), "offsets": offsets[:, 1:] * units}
    found = head_loss(layers, (labels.numpy() - 1) % 3, (targets * units)[labels > 0].numpy())
    torch.testing.assert_close(found, expected)


def strips(*widths):
    """Boxes whose IoU with the object (0, 0, 100, 1) is their width over 100."""
    return np.array([[0, 0, width, 1] for width in widths], np.float32)


def test_the_boundaries_of_objects_and_background():
    found = objects([[0, 0, 100, 1], [0, 5, 100, 6]], [3, 1], [False, True])
    proposals = np.vstack([strips(50, 49, 10, 9), found.boxes[1:]])
    regions, on = sampling.sample_regions(proposals, found, PaperFinetune(), RANDOM)
    assert (sorted(regions[:2, 2]), sorted(regions[2:, 2])) == ([50, 100], [10, 49])
    assert on.labels.tolist() == [3, 3]
    no_floor = PaperFinetune(background_iou=0.0)
    assert sorted(sampling.sample_regions(proposals, found, no_floor, RANDOM)[0][2:, 2]) == [
        9,
        10,
        49,
    ]


@pytest.mark.parametrize(
    ("settings", "candidates", "expected"),
    [
        (PaperFinetune(), (40, 200), (16, 48)),
        (PaperFinetune(), (2, 200), (3, 61)),
        (PaperFinetune(), (40, 5), (16, 5)),
        (RCNN.finetune, (40, 200), (32 // RCNN.finetune.images, 96 // RCNN.finetune.images)),
    ],
)
def test_sampling_ratios(settings, candidates, expected):
    proposals = strips(*np.linspace(60, 90, candidates[0]), *np.linspace(20, 40, candidates[1]))
    regions, on = sampling.sample_regions(proposals, objects(strips(100), [0]), settings, RANDOM)
    assert (len(on), len(regions) - len(on)) == expected
    assert len(np.unique(regions, axis=0)) == len(regions)


def test_the_boundaries_of_anchors():
    def sampled(anchors, boxes):
        found = objects(boxes, [0] * len(boxes))
        on, off, _ = sampling.sample_anchors(anchors, (100, 9), found, Rpn(), RANDOM)
        return sorted(anchors[on, 2]), sorted(anchors[off, 2])

    assert sampled(strips(101, 90, 70, 69, 30, 29), strips(100)) == ([70, 90], [29])
    assert sampled(strips(20, 10), strips(100)) == ([20], [10]), "the best anchor always counts"
    assert sampled(strips(20, 10), [[0, 5, 9, 9]]) == ([], [10, 20]), "unless it does not touch"
    on, off = sampled(strips(*[90] * 300, *[10] * 300), strips(100))
    assert (len(on), len(off)) == (128, 128)


def test_proposals_are_clipped_suppressed_and_ranked():
    anchors = np.float32([[-9, 0, 40, 40], [0, 0, 40, 38], [50, 0, 90, 40], [0, 0, 3, 40]])
    guesses = Guesses(anchors, torch.tensor([2.0, 1, 3, 9]), torch.zeros(4, 4))
    assert guesses.proposals((80, 60), 0.7, 5).tolist() == [[50, 0, 80, 40], [0, 0, 40, 40]]


def test_truncated_svd_equals_numpys():
    matrix = RANDOM.normal(size=(12, 30)).astype(np.float32)
    found = factors({"network.fc6.weight": matrix, "network.fc6.bias": np.ones(12)}, [4])
    left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
    product = found["network.fc6.1.weight"] @ found["network.fc6.0.weight"]
    np.testing.assert_allclose(product, left[:, :4] * sizes[:4] @ right[:4], atol=1e-4)
