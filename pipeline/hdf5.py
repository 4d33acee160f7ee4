"""Named arrays as one small HDF5 file; the same arrays give the same bytes."""

import io
from pathlib import Path

import h5py

from rcnn.pipeline.arrays import Arrays


def to_hdf5(arrays: Arrays) -> bytes:
    with io.BytesIO() as buffer:
        with h5py.File(buffer, "w") as file:
            for name, array in arrays.items():
                file.create_dataset(name, data=array, track_times=False)
        return buffer.getvalue()


def read_hdf5(path: Path, *names: str) -> Arrays:
    """The arrays named, or all."""
    with h5py.File(path, "r", locking=False) as file:
        return {name: file[name][()] for name in names or file}
