"""Choosing who does a job: this process, or a cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any, Generic

from rcnn.pipeline.cluster.address import Address
from rcnn.pipeline.cluster.jobs import Answer, Job, Loaded, Team, batches, results
from rcnn.pipeline.forks import workers_for
from rcnn.pipeline.parallel import core_count, in_order


class Alone(Generic[Loaded]):
    """A `Team` of this machine: the job's own threads or, if it prefers them, a fork per core."""

    def __init__(self, job: Job[Loaded], stack: ExitStack) -> None:
        self._work, self._batch, self._submit = job.load(), job.batch, None
        hardware = getattr(self._work, "hardware", None)
        if job.forks and hardware and hardware.can_fork() and core_count() > 1:
            work = partial(results, work=self._work)
            self._submit = stack.enter_context(workers_for(work, core_count(), fork=True))

    def ask(self, question: Callable[[Loaded], Answer]) -> Answer:
        return question(self._work)

    def map(self, items: Iterable[Any]) -> Generator[Any, None, None]:
        rest = iter(items)
        if not self._submit:
            yield from self._work(rest)
            return
        # Forks then find Numba's kernels compiled, and a few images need none.
        yield from self._work(islice(rest, core_count()))
        for done in in_order(self._submit, batches(rest, self._batch), 2 * core_count()):
            yield from done


@contextmanager
def hire(job: Job[Loaded], address: Address | None) -> Iterator[Team[Loaded]]:
    """With no address, Ray is not imported."""
    if address is None:
        with ExitStack() as stack:
            yield Alone(job, stack)
        return
    from rcnn.pipeline.cluster.connecting import connected

    with connected(address):
        from rcnn.pipeline.cluster.spreading import Workers

        with closing(Workers(job, address)) as workers:
            yield workers
