"""HDF5 files of rows by image: proposals, region features, detections.

A file holds one data set per column, `keys` (one per image) and `starts`: the rows of image i
are `starts[i]` to `starts[i + 1]`.
"""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rcnn.pipeline.files import replacing

CHUNK_BYTES = 2**18
HELD_BYTES = 2**22  # rows are written once there are this many, as each write has its cost


class _Sink(io.FileIO):
    """A file that holds back its errors until it is closed, since HDF5 crashes on a full disk.

    Through a Python file, HDF5 also takes no lock, which NFS may refuse.
    """

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.error:
            raise self.error


def write_table(path: Path, keys: Sequence[str], rows: Iterable[Mapping[str, np.ndarray]]) -> None:
    """Write each key's columns as they come. The same rows give the same bytes."""
    with replacing(path) as temporary, _Sink(temporary, "w+") as sink, h5py.File(sink, "w") as file:
        starts, held, size = [0], defaultdict[str, list[np.ndarray]](list), 0
        for number, (_, columns) in enumerate(zip(keys, rows, strict=True), 1):
            if sink.error:
                return
            for name, array in sorted(columns.items()):
                held[name].append(array)
                size += array.nbytes
            starts.append(starts[-1] + len(array))
            if size >= HELD_BYTES or number == len(keys):
                for name, arrays in held.items():
                    _append(file, name, np.concatenate(arrays))
                held.clear()
                size = 0
        file.create_dataset("keys", data=json.dumps(list(keys)), track_times=False)
        file.create_dataset("starts", data=starts, track_times=False)


def _append(file: h5py.File, name: str, rows: np.ndarray) -> None:
    if name not in file:
        row = rows.shape[1:]
        chunk = max(1, CHUNK_BYTES // (rows.itemsize * int(np.prod(row)))), *row
        file.create_dataset(
            name, (0, *row), rows.dtype, maxshape=(None, *row), chunks=chunk, track_times=False
        )
    start = len(dataset := file[name])
    dataset.resize(start + len(rows), axis=0)
    dataset[start:] = rows


class Table(Mapping[str, dict[str, np.ndarray]]):
    """A file of `write_table`, read on demand; threads may share it."""

    def __init__(self, path: Path, **columns: str) -> None:
        """With `columns`, only those are read, each under the name of its keyword."""
        file = h5py.File(path, "r", locking=False)
        self.starts = file["starts"][()]
        self.spans = dict(zip(json.loads(file["keys"][()]), pairwise(self.starts), strict=True))
        columns = columns or {name: name for name in file if name not in ("keys", "starts")}
        self.columns = {name: file[stored] for name, stored in columns.items()}

    def __getitem__(self, key: str) -> dict[str, np.ndarray]:
        return {name: self.column(name, key) for name in self.columns}

    def column(self, name: str, key: str) -> np.ndarray:
        return self.columns[name][slice(*self.spans[key])]

    def __iter__(self) -> Iterator[str]:
        return iter(self.spans)

    def __len__(self) -> int:
        return len(self.spans)
