import numpy as np
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from rcnn.pipeline.feature_map import FeatureMap
from rcnn.pipeline.networks import whitening
from rcnn.pipeline.networks.pooling import Grids, pool_mean
from tests.learning.regions import random_boxes


@given(st.integers(0, 10**6))
def test_bins_equal_a_dense_roi_align(seed):
    cells = torch.randn(6, 9, 3, generator=torch.manual_seed(seed))
    boxes = torch.tensor(random_boxes(np.random.default_rng(seed), 4)) * torch.tensor([9, 6, 9, 6])
    margin = (boxes[:, 2:] - boxes[:, :2]) * 0.2
    grown = boxes + torch.cat([-margin, margin], dim=1) + 3  # into a map padded with zeros
    padded = functional.pad(cells.permute(2, 0, 1), (3, 3, 3, 3))[None]
    expected = torchvision.ops.roi_align(padded, [grown], 4, sampling_ratio=40, aligned=True)
    inwards, grids = [0, 1, 3, 2], Grids(cells, boxes, 4, 1.4)
    expected = expected.permute(0, 2, 3, 1)[:, inwards][:, :, inwards]
    torch.testing.assert_close(grids.pool(cells), expected, atol=2e-3, rtol=0)
    gains = torch.tensor([1, 2, -1, 0])[:, None, None]
    own = grids.pool_own(gains * cells[..., 0])
    torch.testing.assert_close(own, gains * expected[..., 0], atol=4e-3, rtol=0)


def test_the_mean_of_a_constant_map_holds_at_its_border_and_for_specks():
    boxes = torch.tensor([[0, 0, 9, 6], [0, 0, 0.01, 0.01], [8, 2, 9, 6], [3, 3, 3 + 1e-7, 3]])
    torch.testing.assert_close(
        pool_mean(torch.full((6, 9, 1), 5.0), boxes), torch.full((4, 1), 5.0)
    )


def fitted(codes):
    pixels = codes[..., :48].view(np.uint8).reshape(4 * len(codes), -1, 3)
    found, module = (
        FeatureMap(codes, np.full(768, 0.5, np.float32), pixels),
        whitening.Whitening(768),
    )
    module.fit([found], 1, np.random.default_rng(0))
    return module, found


def test_whitened_components_are_uncorrelated_with_unit_variance_on_average():
    module, found = fitted(np.random.default_rng(0).integers(-99, 99, (30, 40, 768), np.int8))
    deep = module.read(found)[..., whitening.SHALLOW : whitening.COMPONENTS].flatten(0, 1)
    covariance = deep.T.cov()
    assert abs(covariance.diag().mean() - 1) < 0.01
    assert (covariance - covariance.diag().diag()).abs().max() < 1e-3


def test_mirroring_the_input_equals_mirroring_the_map():
    module, found = fitted(np.random.default_rng(0).integers(-99, 99, (5, 7, 768), np.int8))
    flipped = FeatureMap(found.codes[:, ::-1].copy(), found.steps, found.pixels[:, ::-1].copy())
    torch.testing.assert_close(whitening.mirror(module.read(found)), module.read(flipped))


def test_a_blank_map_of_one_row_stays_finite():
    module, found = fitted(np.ones((1, 7, 768), np.int8))
    assert module.read(found).isfinite().all()
