import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rcnn.pipeline.disk import RESERVE, require_space
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.tables import Table, write_table


@given(st.dictionaries(st.text(max_size=8), st.integers(0, 300), max_size=6))
def test_rows_come_back_by_key_in_the_same_bytes(tmp_path_factory, counts):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("table")
    rows = [
        {"wide": random.random((n, 512)).astype(np.float16), "flat": np.arange(n)}
        for n in counts.values()
    ]
    for name in "ab":
        write_table(folder / name, list(counts), rows)
    assert (folder / "a").read_bytes() == (folder / "b").read_bytes()
    table = Table(folder / "a")
    assert list(table) == list(counts)
    np.testing.assert_equal(list(thread_map(table.__getitem__, counts, workers=2)), rows)


def test_a_failed_write_leaves_no_file(tmp_path):
    def rows():
        yield {"a": np.ones(3)}
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / "table.h5", ["x", "y"], rows())
    assert not list(tmp_path.iterdir())


def test_needs_on_one_disk_add_up(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=RESERVE + 1000))
    require_space("Work", (tmp_path / "new" / "a", 500), (tmp_path, 500))
    with pytest.raises(InputError, match=r"Work needs about .* free"):
        require_space("Work", (tmp_path / "new" / "a", 501), (tmp_path, 500))
