"""The training images' whitened maps, kept on disk so that memory does not grow with them."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor


class Inputs:
    """16-bit tensors in a nameless file, which goes with the process, however that ends.

    The first ones instead go to the device, up to `room` bytes.
    """

    def __init__(
        self, tensors: Iterable[Tensor], folder: Path, device: torch.device, room: int
    ) -> None:
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.places: list[tuple[int, torch.Size]] = []
        self.held: list[Tensor] = []
        for tensor in tensors:
            self.dtype = tensor.dtype
            self.places.append((self.file.tell(), tensor.shape))
            if (room := room - tensor.nbytes) >= 0:
                self.held.append(tensor.to(device))
            else:
                self.file.write(tensor.view(torch.int16).numpy(force=True).data)
        self.file.flush()

    def shape(self, index: int) -> tuple[int, int]:
        """The rows and columns of a map."""
        rows, columns, _ = self.places[index][1]
        return rows, columns

    def read(self, index: int, window: np.ndarray) -> Tensor:
        """A copy of the cells of a map that lie in a box."""
        (start, shape), (left, top, right, bottom) = self.places[index], window
        if index < len(self.held):
            return self.held[index][top:bottom, left:right].clone()
        cells = np.memmap(self.file, np.int16, "r", start, tuple(shape))  # forks share a position
        return torch.from_numpy(np.array(cells[top:bottom, left:right])).view(self.dtype)

    def close(self) -> None:
        self.file.close()
