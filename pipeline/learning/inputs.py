"""The training images' whitened maps, kept on disk so that memory does not grow with them."""

import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor


class Inputs:
    """float16 tensors in a nameless file, which goes with the process, however that ends."""

    def __init__(self, tensors: Iterable[Tensor], folder: Path) -> None:
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.lock = threading.Lock()
        self.places = []
        for tensor in tensors:
            self.places.append((self.file.tell(), tensor.shape))
            self.file.write(tensor.half().numpy(force=True).data)

    def shape(self, index: int) -> tuple[int, int]:
        """The rows and columns of a map."""
        rows, columns, _ = self.places[index][1]
        return rows, columns

    def read(self, index: int, window: np.ndarray) -> Tensor:
        """The cells of a map that lie in a box."""
        (start, (_, columns, channels)), (left, top, right, bottom) = self.places[index], window
        array = np.empty((bottom - top, right - left, channels), np.float16)
        with self.lock:
            for row, run in enumerate([array] if right - left == columns else array, top):
                self.file.seek(start + (row * columns + left) * channels * array.itemsize)
                self.file.readinto(run.data)
        return torch.from_numpy(array)

    def close(self) -> None:
        self.file.close()
