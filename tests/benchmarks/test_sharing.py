import pytest

from benchmarks.bench import ROOT
from benchmarks.keeping import kept
from benchmarks.parts import PARTS, summary


def test_work_is_reused_only_if_it_finished_for_the_same_key(tmp_path):
    folder = tmp_path / "work"
    assert kept(folder, "old", lambda: (folder / "file").write_text("12")) == 2
    assert kept(folder, "old", lambda: 1 / 0) == 2
    with pytest.raises(ZeroDivisionError):
        kept(folder, "new", lambda: 1 / 0)
    assert not (folder / "file").exists()
    assert kept(folder, "old", lambda: 3) == 3


def test_every_part_says_what_it_measures():
    assert all(summary(name).endswith(".") for name in PARTS)


def test_peers_import_nothing_of_ours():
    for file in (ROOT / "benchmarks" / "peers").glob("*.py"):
        source = file.read_text("utf-8").replace("from benchmarks.peers", "")
        assert not any(
            f"{word} {name}" in source
            for word in ("from", "import")
            for name in ("rcnn", "benchmarks")
        )
