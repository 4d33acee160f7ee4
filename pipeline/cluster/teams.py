"""Choosing who does a job: this process, or a cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Generic

from rcnn.pipeline.cluster.address import Address
from rcnn.pipeline.cluster.jobs import Answer, Job, Loaded, Team


class Alone(Generic[Loaded]):
    def __init__(self, job: Job[Loaded]) -> None:
        self._work = job.load()

    def ask(self, question: Callable[[Loaded], Answer]) -> Answer:
        return question(self._work)

    def map(self, items: Iterable[Any]) -> Generator[Any, None, None]:
        return self._work(items)


@contextmanager
def hire(job: Job[Loaded], address: Address | None) -> Iterator[Team[Loaded]]:
    """With no address, Ray is not imported."""
    if address is None:
        yield Alone(job)
        return
    from rcnn.pipeline.cluster.connecting import connected

    with connected(address):
        from rcnn.pipeline.cluster.spreading import Workers

        with closing(Workers(job, address)) as workers:
            yield workers
