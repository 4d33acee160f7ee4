import shutil
from types import SimpleNamespace

import pytest
import torch

from rcnn.pipeline.arrays import pack
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.whitened import Keeping, Whitened, fit_whitening
from rcnn.pipeline.networks.whitening import CHANNELS, Whitening
from tests.learning.test_finetune import COLUMNS, ROWS, image

KEYS = ["0", "1", "2"]


def prepare(keeping, seed=0, precision="bfloat16", keys=KEYS):
    """The weights, the whitened maps, and how many maps were read for them."""
    hardware, asked = choose_hardware("cpu", precision), []

    def maps(key):
        asked.append(key)
        return vars(image(int(key))[0])

    weights = fit_whitening(keys, seed, hardware, maps, keeping)
    read = Whitened(Whitening.of(weights).to(hardware.dtype), hardware, maps, keeping)
    return pack(weights), torch.stack([read(key) for key in keys]), len(asked)


@pytest.mark.parametrize("precision", ["bfloat16", "float32"])
def test_a_second_run_reads_no_map_and_gets_the_same(tmp_path, precision):
    keeping = Keeping(tmp_path, "maps")
    plain, first, second = (prepare(it, precision=precision) for it in (None, keeping, keeping))
    assert plain[0] == first[0] == second[0]
    assert plain[1].equal(first[1]) and plain[1].equal(second[1])
    assert (first[2], second[2]) == (plain[2], 0)


@pytest.mark.parametrize(
    ("maps_key", "change"),
    [
        ("other", {}),
        ("maps", {"seed": 1}),
        ("maps", {"precision": "float32"}),
        ("maps", {"keys": KEYS[:2]}),
    ],
)
def test_any_change_computes_anew_and_replaces_what_was_kept(tmp_path, maps_key, change):
    prepare(Keeping(tmp_path, "maps"))
    weights, cells, reads = prepare(Keeping(tmp_path, maps_key), **change)
    expected = prepare(None, **change)
    assert (weights, reads) == (expected[0], expected[2])
    assert cells.equal(expected[1])
    assert len(list(tmp_path.glob("*/*"))) == 1 + len(cells)


def test_damaged_entries_are_computed_again(tmp_path):
    weights, cells, reads = prepare(keeping := Keeping(tmp_path, "maps"))
    for file in tmp_path.glob("*/*"):
        file.write_bytes(file.read_bytes()[:-1])
    again = prepare(keeping)
    assert (again[0], again[2]) == (weights, reads)
    assert again[1].equal(cells)


def test_entries_of_images_that_are_gone_are_removed(tmp_path):
    prepare(keeping := Keeping(tmp_path, "maps"))
    assert keeping.make_room({"1": ROWS * COLUMNS}, choose_hardware("cpu"))
    assert sorted(file.stem for file in tmp_path.glob("*/*")) == ["1", "fitted"]


def test_the_room_must_be_ample_and_what_is_held_counts(tmp_path, monkeypatch):
    keeping, hardware = Keeping(tmp_path / "new", "maps"), choose_hardware("cpu", "bfloat16")
    cells, size = dict.fromkeys(KEYS, ROWS * COLUMNS), 3 * ROWS * COLUMNS * CHANNELS * 2
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * size))
    assert not keeping.make_room(cells, hardware)
    prepare(keeping)
    assert keeping.make_room(cells, hardware)
