"""A backbone's output for one image, in the form that is cached."""

import io
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

TAPS = 3  # blocks of the backbone that a map holds, shallowest first, side by side


@dataclass(frozen=True)
class FeatureMap:
    """One byte per value: channel c of a cell is `codes[y, x, c] * steps[c]`.

    It depends on nothing but the image and the backbone. The grid covers the whole image.
    """

    codes: np.ndarray  # (rows, columns, channels) int8
    steps: np.ndarray  # (channels,) float32

    def to_hdf5(self) -> bytes:
        with io.BytesIO() as buffer:
            with h5py.File(buffer, "w") as file:
                for name, array in vars(self).items():
                    file.create_dataset(name, data=array, track_times=False)
            return buffer.getvalue()

    @staticmethod
    def load(path: Path) -> "FeatureMap":
        with h5py.File(path, "r", locking=False) as file:
            return FeatureMap(file["codes"][()], file["steps"][()])
