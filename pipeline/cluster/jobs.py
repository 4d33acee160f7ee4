"""What is to be done for each image, described so that any machine can do it."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from rcnn.pipeline.fingerprint import file_digest, fingerprint

Answer = TypeVar("Answer")
BATCH = 4


class Work(Protocol):
    """Loaded once, it gives each item's result, in order, on all the cores that it may use.

    If results depend on the hardware, it also has a `hardware`.
    """

    def __call__(self, items: Iterable[Any], /) -> Generator[Any, None, None]: ...


Loaded = TypeVar("Loaded", bound=Work)


@dataclass(frozen=True)
class Job(Generic[Loaded]):
    """
    Attributes:
        load: one of our classes with its arguments, in which any path is absolute.
        libraries: those whose versions shape the results.
        shared: files and folders that a node must see as this machine does.
        device: the setting; GPUs are used unless it is "cpu" or "mps".
        batch: the items that a core is sent at once.
        forks: whether one machine gains by forks. The work must then keep torch to one thread.
    """

    load: "partial[Loaded]"
    libraries: list[str]
    shared: list[Path] = field(default_factory=list)
    device: str = "cpu"
    batch: int = BATCH
    forks: bool = False

    def surroundings(self) -> dict[str, str]:
        """What must be alike wherever the job runs, as found here; the keys are for messages."""
        return {
            "Python": "{}.{}".format(*sys.version_info),
            "rcnn's code": fingerprint(self.load.func.__module__, __name__)[:12],
            **{name: _version(name) for name in ("numpy", *self.libraries)},
            **{str(path): _content(path) for path in self.shared},
        }


class Team(Protocol[Loaded]):  # type: ignore[misc]
    """Those who have loaded a job."""

    def ask(self, question: Callable[[Loaded], Answer]) -> Answer:
        """The answer of any one of them."""

    def map(self, items: Iterable[Any]) -> Generator[Any, None, None]:
        """Each item's result, in order."""


def batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def results(items: list[Any], work: Work) -> list[Any]:
    return list(work(items))


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "missing"


def _content(path: Path) -> str:
    return file_digest(path)[:12] if path.is_file() else "present" if path.exists() else "missing"
