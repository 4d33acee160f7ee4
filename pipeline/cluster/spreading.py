"""A job's workers on a Ray cluster: one for each GPU, or else for each core.

Only this process writes results, and it takes them only from workers that it has checked. So Ray
is not asked to restart a worker; a lost one's items go to the others.
"""

import heapq
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Generic, NamedTuple

import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rcnn.pipeline.cluster.address import Address
from rcnn.pipeline.cluster.jobs import Answer, Job, Loaded, batches, results
from rcnn.pipeline.cluster.worker import Worker
from rcnn.pipeline.errors import InputError

IN_FLIGHT = 2  # batches at a worker, so that it never waits for the next
AHEAD = 4  # batches per worker that may be sent or done before the oldest has been taken
GPU_GAIN = 16  # by which a GPU's batches are larger
QUIET_SECONDS = 60
LOSSES = (
    exceptions.RayActorError,
    exceptions.ActorUnschedulableError,
    exceptions.ObjectLostError,
    exceptions.NodeDiedError,
    exceptions.OutOfMemoryError,
)

Call = Callable[[Any], Any]  # of a loaded job


class Member(NamedTuple):
    actor: Any
    node: str  # for messages


class Workers(Generic[Loaded]):
    """A `Team`. Each worker joins once it has loaded the job, so a busy node holds up nobody."""

    def __init__(self, job: Job[Loaded], address: Address) -> None:
        self._address, self._ready = address, list[Member]()
        self._first: tuple[Member, list[object]] | None = None  # and its hardware
        self._loading: dict[Any, Member] = {}
        nodes = [node for node in ray.nodes() if node["Alive"]]
        has_gpus = any(node["Resources"].get("GPU", 0) >= 1 for node in nodes)
        gpus = int(job.device == "cuda" or (job.device == "auto" and has_gpus))  # of a worker
        self._batch = job.batch * (GPU_GAIN if gpus else 1)
        shared, expected, remote = ray.put(job), job.surroundings(), ray.remote(Worker)
        for node in nodes:
            name = f"{node['NodeManagerAddress']} ({node['NodeID'][:8]})"
            place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            for cores in shares(node["Resources"], gpus):
                actor: Any = remote.options(
                    num_cpus=cores, num_gpus=gpus, scheduling_strategy=place
                ).remote()
                loading = actor.load.remote(shared, expected, max(1, cores), gpus)
                self._loading[loading] = Member(actor, name)
        if not self._loading:
            lack = "a GPU; add one, or set device to cpu" if gpus else "a core; add one"
            raise address.fault(f"no node offers {lack}.")

    def ask(self, question: Callable[[Loaded], Answer]) -> Answer:
        [answer] = self._run(iter([question]))
        return answer

    def map(self, items: Iterable[Any]) -> Generator[Any, None, None]:
        for done in self._run(partial(results, batch) for batch in batches(items, self._batch)):
            yield from done

    def muster(self) -> int:
        """Wait until every worker has loaded the job or is lost, and count those that have."""
        while self._loading:
            self._admit(self._wait([]))
        return len(self._ready)

    def close(self) -> None:
        for member in [*self._ready, *self._loading.values()]:
            ray.kill(member.actor)

    def _run(self, calls: Iterator[Call]) -> Iterator[Any]:
        """Each call's result, in order."""
        unsent: list[tuple[int, Call]] = []  # a heap
        running: dict[Any, tuple[Member, int, Call]] = {}
        loads: Counter[Member] = Counter()
        done: dict[int, Any] = {}
        drawn = taken = 0
        while True:
            while drawn - taken <= AHEAD * len(self._ready) and (call := next(calls, None)):
                heapq.heappush(unsent, (drawn, call))
                drawn += 1
            while unsent and self._ready:
                if loads[member := min(self._ready, key=loads.__getitem__)] == IN_FLIGHT:
                    break
                index, call = heapq.heappop(unsent)
                running[member.actor.run.remote(call)] = member, index, call
                loads[member] += 1
            if taken == drawn:
                return
            if taken in done:
                yield done.pop(taken)
                taken += 1
            elif (reference := self._wait(running)) in self._loading:
                self._admit(reference)
            else:
                member, index, call = running.pop(reference)
                loads[member] -= 1
                try:
                    done[index] = self._get(reference, member)
                except LOSSES as error:
                    self._drop(member, error)
                    heapq.heappush(unsent, (index, call))

    def _wait(self, running: Iterable[Any]) -> Any:
        if not (references := [*self._loading, *running]):
            raise self._address.fault(
                "every worker was lost; see that the nodes run and have memory to spare, and run "
                "again. A stage keeps what it has finished."
            )
        if not (finished := ray.wait(references, timeout=QUIET_SECONDS)[0]) and not self._ready:
            _note("Waiting for a worker: the cluster is busy, or a node is slow to load the job.")
        return (finished or ray.wait(references)[0])[0]

    def _admit(self, reference: Any) -> None:
        member = self._loading[reference]
        try:
            hardware = self._get(reference, member)
        except (exceptions.RayTaskError, *LOSSES) as error:
            if isinstance(error, LOSSES) and not getattr(error, "actor_init_failed", False):
                self._drop(member, error)
                del self._loading[reference]
                return
            raise self._address.fault(
                f"node {member.node} cannot load the job ({str(error).strip().splitlines()[-1]}); "
                "give it the same installation as this machine."
            ) from None
        first, usual = self._first = self._first or (member, hardware)
        if hardware != usual:
            raise self._address.fault(
                f"nodes {first.node} and {member.node} have different processors, which round "
                "differently; keep one kind in the cluster."
            )
        self._ready.append(self._loading.pop(reference))

    def _get(self, reference: Any, member: Member) -> Any:
        try:
            return ray.get(reference)
        except exceptions.RayTaskError as error:
            if isinstance(error.cause, InputError):
                raise self._address.fault(f"node {member.node}: {error.cause}") from None
            raise

    def _drop(self, member: Member, error: Exception) -> None:
        if member in self._ready or member in self._loading.values():
            _note(f"Lost a worker on {member.node} ({type(error).__name__}); others take over.")
            ray.kill(member.actor)
        with suppress(ValueError):
            self._ready.remove(member)


def shares(resources: dict[str, float], gpus: int) -> list[int]:
    """The cores of each of a node's workers. Those of a GPU decode and search for it."""
    cores, count = int(resources.get("CPU", 0)), int(resources.get("GPU" if gpus else "CPU", 0))
    return [cores // count for _ in range(count)]


def _note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
