"""The state of a long computation, kept so that a killed run can go on."""

import time
from collections.abc import Callable

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.store import Shelf

INTERVAL_SECONDS = 5
NAME = "checkpoint"


class Checkpoint:
    """One entry of a shelf whose recipe covers the whole computation. No shelf keeps nothing."""

    def __init__(self, shelf: Shelf | None = None) -> None:
        self.shelf, self.saved_at = shelf, time.monotonic()

    def load(self) -> Arrays:
        """The last state saved; empty if there is none."""
        data = self.shelf.get(NAME) if self.shelf else None
        return unpack(data) if data else {}

    def save(self, state: Arrays) -> None:
        if self.shelf:
            self.shelf.put(NAME, pack(state))
        self.saved_at = time.monotonic()

    def offer(self, state: Callable[[], Arrays]) -> None:
        """Save `state()` if the last save was some time ago."""
        if time.monotonic() - self.saved_at >= INTERVAL_SECONDS:
            self.save(state())

    def clear(self) -> None:
        if self.shelf:
            self.shelf.remove(NAME)
