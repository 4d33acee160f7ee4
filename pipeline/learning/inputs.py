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

    def __getitem__(self, index: int) -> Tensor:
        start, shape = self.places[index]
        array = np.empty(shape, np.float16)
        with self.lock:
            self.file.seek(start)
            self.file.readinto(array.data)
        return torch.from_numpy(array)

    def close(self) -> None:
        self.file.close()
