"""The state of a long computation, kept so that a killed run can go on."""

import time
from collections.abc import Callable

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.store import Shelf

INTERVAL_SECONDS = 5
MAX_INTERVAL_SECONDS = 45
NAME = "checkpoint"


class Checkpoint:
    """One entry of a shelf whose recipe covers the whole computation. No shelf keeps nothing."""

    def __init__(self, shelf: Shelf | None = None) -> None:
        self.shelf, self.due = shelf, time.monotonic() + INTERVAL_SECONDS

    def load(self) -> Arrays:
        """The last state saved; empty if there is none."""
        data = self.shelf.get(NAME) if self.shelf else None
        return unpack(data) if data else {}

    def offer(self, state: Callable[[], Arrays]) -> None:
        """Save `state()` if the last save was some time ago; longer ago, the slower it was."""
        if self.shelf and (start := time.monotonic()) >= self.due:
            self.shelf.put(NAME, pack(state()))
            took = time.monotonic() - start
            self.due = start + took + min(INTERVAL_SECONDS * (1 + 5 * took), MAX_INTERVAL_SECONDS)

    def clear(self) -> None:
        if self.shelf:
            self.shelf.remove(NAME)
