import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rcnn.pipeline import fingerprint
from rcnn.pipeline.boxes import area
from rcnn.pipeline.nms import nms
from rcnn.pipeline.store import Shelf, entries, prune


def shelf_in(folder, recipe=0, code=area):
    return Shelf(folder, "test", [code], [], recipe)


def filled(shelf, names):
    """The entries, and the names that had to be computed."""
    computed = []

    def compute(some):
        for name in some:
            computed.append(name)
            yield name.encode() * 50

    return list(shelf.fill(names, compute, "")), computed


def test_only_new_names_are_computed(tmp_path):
    assert filled(shelf_in(tmp_path), ["a", "b", "a"])[1] == ["a", "b"]
    assert filled(shelf_in(tmp_path), ["c", "a"]) == ([b"c" * 50, b"a" * 50], ["c"])


def test_other_settings_code_or_libraries_share_nothing(tmp_path, monkeypatch):
    filled(shelf_in(tmp_path), ["a"])
    assert filled(shelf_in(tmp_path, recipe=1), ["a"])[1] == ["a"]
    assert filled(shelf_in(tmp_path, code=nms), ["a"])[1] == ["a"]
    source = fingerprint._source
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_source", lambda name: source(name) + "# edited\n")
        assert filled(shelf_in(tmp_path), ["a"])[1] == ["a"]
    with monkeypatch.context() as patch:
        patch.setattr("rcnn.pipeline.store.version", lambda name: "99")
        assert filled(shelf_in(tmp_path), ["a"])[1] == ["a"]
    assert filled(shelf_in(tmp_path), ["a"])[1] == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-1],
        lambda own, other: own[:40] + b"?" + own[41:],
        lambda own, other: other,
    ],
)
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    shelf = shelf_in(tmp_path)
    expected, _ = filled(shelf, ["a", "b"])
    first, second = sorted(shelf.folder.iterdir())
    first.write_bytes(damage(first.read_bytes(), second.read_bytes()))
    assert filled(shelf, ["a", "b"]) == (expected, ["a"])
    assert filled(shelf, ["a", "b"]) == (expected, [])


def test_work_before_a_failure_is_kept(tmp_path):
    def failing(names):
        yield b"a" * 50
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(shelf_in(tmp_path).fill(["a", "b"], failing, ""))
    assert filled(shelf_in(tmp_path), ["a", "b"])[1] == ["b"]


def test_runs_share_a_store_even_while_it_is_pruned(tmp_path):
    names = [f"n{i}" for i in range(150)]
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(filled, shelf_in(tmp_path), names) for _ in range(3)]
        while not all(run.done() for run in runs):
            prune(tmp_path, 0)
    assert [run.result()[0] for run in runs] == [[name.encode() * 50 for name in names]] * 3


def test_pruning_goes_by_last_use_and_spares_other_files(tmp_path):
    shelf = shelf_in(tmp_path)
    filled(shelf, ["old", "used"])
    foreign = [tmp_path / "notes.entry", shelf.folder / "notes.txt", tmp_path / "mine" / "a.entry"]
    for file in foreign:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    for file in tmp_path.rglob("*"):
        os.utime(file, (time.time() - 3 * 86400,) * 2)
    shelf.get("used")
    assert prune(tmp_path, 2) == 32 + 150
    assert shelf.missing(["old", "used"]) == ["old"]
    prune(tmp_path, 0)
    assert not list(entries(tmp_path))
    assert all(file.exists() for file in foreign)
