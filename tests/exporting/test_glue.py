"""Each step that is written for the graph, against the one that `Detector` runs."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rcnn.pipeline.detection.calibration import Calibration
from rcnn.pipeline.detection.deciding import Decider
from rcnn.pipeline.detection.rescoring import Rescoring
from rcnn.pipeline.exporting import deciding, papers, resizing, selecting, tiling
from rcnn.pipeline.exporting.graph import Graph
from rcnn.pipeline.networks.backbone import REDUCING_GAP, Backbone
from rcnn.pipeline.nms import nms
from rcnn.pipeline.papers.network import scaled_image
from rcnn.pipeline.papers.pooling import pool_windows
from rcnn.pipeline.resolution import Resolution
from rcnn.pipeline.settings.papers import PaperMaps
from tests.exporting.running import compiled

SIZES = [(1, 1), (2, 900), (900, 2), (3000, 3), (37, 53), (128, 192), (150, 200), (701, 1003)]


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def some_boxes(random, count):
    corners = random.uniform(0, 0.6, (count, 2))
    return np.hstack([corners, corners + random.uniform(0.1, 0.4, (count, 2))], dtype=np.float32)


def test_resizing_is_pillows():
    backbone = SimpleNamespace(resolution=Resolution(patches=20), side=14)
    run = compiled(lambda *given: [resizing.like_pillow(*given)], np.uint8, int, int)
    near = product(range(54, 63), range(68, 75))  # to 56 x 70, where the passes' order changes
    for size in [*SIZES, *near, *np.random.default_rng(0).integers(1, 900, (40, 2)).tolist()]:
        expected = Backbone.resize(backbone, image := noise(*size, 3)).pixels
        errors = abs(run(image, *expected.shape[1::-1])[0] - expected.astype(int))
        # How Pillow rounds the mean of a block depends on its version.
        has_blocks = max(np.divide(size, expected.shape[:2])) >= 2 * REDUCING_GAP
        assert errors.max() <= (1 if has_blocks else 0), size
        assert errors.mean() < 0.2, size


@pytest.mark.parametrize("size", SIZES)
def test_resizing_is_opencvs(size):
    def scaled(image):
        size = papers.scaled_size(image.shape[1], image.shape[0], maps)
        return [resizing.like_opencv(image, *size)]

    image, maps = noise(*size, 3), PaperMaps(scales=[64], max_side=120)
    errors = abs(compiled(scaled, np.uint8)(image)[0] - scaled_image(image, maps, 0).astype(int))
    assert errors.max() <= 1  # OpenCV's own rounding depends on its build
    assert errors.mean() < 0.02


@pytest.mark.parametrize("cell_pixels", [None, 2, 17.3])
def test_the_grid_is_the_resolutions(cell_pixels):
    resolution = Resolution(patches=972, cell_pixels=cell_pixels)
    run = compiled(lambda *size: sum(tiling.grid(resolution, *size), ()), int, int)
    for size in product([1, 2, 14, 480, 640, 901, 3840, 20_000], repeat=2):
        assert tuple(run(*size)) == sum(resolution.grid(*size), ())


@pytest.mark.parametrize("size", [(30, 20), (200, 130), (9000, 2)])
def test_each_cell_comes_from_its_own_tile(size):
    def joined(pixels, *size):
        layout = tiling.grid(resolution, *size)
        return [tiling.by_tiles(pixels, layout, lambda tile: (tile - tile[:1, :, :1])[:, 0, :, 0])]

    resolution = Resolution(patches=16, cell_pixels=2)
    rows, columns = resolution.grid(*size)
    cells = noise(rows.cells, columns.cells, 3).astype(int)
    expected = np.empty_like(cells)
    for (y, down), (x, across) in product(rows.spans(), columns.spans()):
        expected[y:, x:][down, across] = cells[y:, x:][down, across] - cells[y, x]
    (found,) = compiled(joined, int, int, int)(cells[:, None, :, None], *size)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("count", [0, 1, 300])
def test_nms_is_ours_even_with_ties(count):
    random = np.random.default_rng(0)
    boxes, scores = some_boxes(random, count), random.integers(-9, 9, count)
    run = compiled(lambda *given: [selecting.nms(*given, 0.5, 40)], np.float32, np.float32)
    assert run(boxes, scores)[0].tolist() == nms(boxes, scores, 0.5, 40).tolist()


def test_batches_are_small_and_unmixed_and_rows_keep_their_order():
    def run(batch):
        return [batch, batch * 0 + batch.shape[0], batch * 0 + (batch % 3).max(0)]

    rows = np.random.default_rng(0).permutation(50)
    same, sizes, groups = compiled(lambda r: selecting.in_batches(run, r, 7, r % 3), int)(rows)
    assert (same.tolist(), sizes.max(), groups.tolist()) == (list(rows), 7, list(rows % 3))


def test_max_pooling_is_the_papers():
    cells = np.random.default_rng(0).normal(size=(1, 3, 9, 130)).astype(np.float32)
    boxes = np.array([[2, side % 5, 2 + side, 5 + side % 4] for side in range(1, 125)])
    (found,) = compiled(lambda *given: [papers.pool_windows(*given, 7)], np.float32, int)(
        cells, boxes
    )
    np.testing.assert_array_equal(found, pool_windows(torch.from_numpy(cells), boxes, [7]))


DECIDERS = [
    ((4,), {"pixels": 1000}),
    ((4,), {"own_offsets": False, "overlaps": (0.4, 0.4)}),
    ((3, 4), {"classifier": None, "regressors": None, "calibration": None}),
    ((3, 4), {"classifier": None, "min_score": 1.0}),
]
RESCORED = (4,), {"rescoring": Rescoring(agreement=0.5, rivalry=0.2)}


@pytest.mark.parametrize(
    ("count", "offsets", "changes"),
    [(count, *decider) for count in (0, 60) for decider in DECIDERS]
    + [(count, *RESCORED) for count in (1, 600)],  # the default method always has a region
)
def test_deciding_is_the_deciders(count, offsets, changes):
    def normal(*shape):
        return random.normal(size=shape).astype(np.float32)

    random, classes = np.random.default_rng(0), ["a", "b", "c"]
    shifts = dict(zip(classes, [-1, 0, 2], strict=True))
    calibration = Calibration(images=9, slope=0.7, shifts=shifts, thresholds={})
    decider = Decider(classes, normal(3, 6), normal(3, 8, 4) / 20, (0.3, 0.6), 0.05, 9)
    decider = replace(decider, **{"calibration": calibration} | changes)
    described = {
        "regions": some_boxes(random, count),
        "vectors": normal(count, 5),
        "box_vectors": normal(count, 7),
        "logits": normal(count, 3),
        "offsets": normal(count, *offsets) / 2,
    }

    def decide(width, height, *columns):
        return deciding.decide(decider, dict(zip(described, columns, strict=True)), width, height)

    boxes, scores, labels = compiled(decide, int, int, *5 * ["f"])(90, 60, *described.values())
    expected = decider(described, 90, 60)
    assert [classes[label] for label in labels] == expected.labels.tolist()
    np.testing.assert_allclose(boxes, expected.boxes, atol=1e-3)
    np.testing.assert_allclose(scores, expected.scores, atol=1e-5)


@pytest.mark.parametrize("use", [bool, list, np.sin, np.sort])
def test_what_a_graph_cannot_record_is_an_error(use):
    with pytest.raises(TypeError):
        use(Graph().value(np.float32))
