"""The same predictions on one and on two one-core Ray nodes."""

import os
import secrets
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress
from importlib.util import find_spec
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import psutil

from benchmarks.bench import Bench, Skipped
from benchmarks.tables import Table
from rcnn.commands.detecting import detection_job
from rcnn.pipeline.cluster.address import Address
from rcnn.pipeline.cluster.connecting import LOOPBACK_ONLY, NO_STATISTICS
from rcnn.pipeline.cluster.teams import hire
from rcnn.pipeline.parallel import core_count

HOST = "127.0.0.1"
QUICK_CHECKS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}  # for dead nodes
WARM_UP = 16  # images a node
# One for all the clusters of this process, since Ray reads it once.
TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


class LoopbackCluster:
    """One-core nodes that listen on 127.0.0.1 alone. The first is the head."""

    def __init__(self, folder: Path) -> None:
        from ray._private.ray_constants import ENABLE_RAY_CLUSTER
        from ray.cluster_utils import Cluster

        if ENABLE_RAY_CLUSTER:
            raise RuntimeError("Ray was imported too early to be kept to the loopback interface.")
        self._folder, self._cluster, self.nodes = folder, Cluster(), list[Any]()
        # Unless it finds this file, a head asks the clouds' metadata services where it runs,
        # even with usage statistics off.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")

    @property
    def address(self) -> Address:
        return Address(HOST, int(self._cluster.address.rpartition(":")[2]), "cluster")

    def add(self, core: int | None = None, variables: Mapping[str, str] = {}) -> Any:
        """Start a node, with all its processes on one `core` if given, and wait for it."""
        from huggingface_hub.constants import HF_HUB_CACHE

        own = {"HOME": str(self._folder), "HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
        own["RAY_USAGE_STATS_REPORT_URL"] = ""  # or a head reports that its reports are off
        with (
            mock.patch.dict(os.environ, {**own, **variables}),
            nullcontext() if core is None else _pinned({core}),
        ):
            node = self._cluster.add_node(
                num_cpus=1,
                node_ip_address=HOST,
                include_dashboard=False,
                include_log_monitor=False,
                no_monitor=True,
                dashboard_agent_listen_port=0,
                _system_config={} if self.nodes else QUICK_CHECKS,
            )
        self.nodes.append(node)
        return node

    def close(self) -> None:
        for node in reversed(self.nodes):
            kill(node)
        self._cluster.shutdown()


def processes(node: Any) -> list[psutil.Process]:
    """Those that a node has started, and their descendants."""
    found = []
    for started in chain.from_iterable(node.all_processes.values()):
        if started.process.poll() is None:
            process = psutil.Process(started.process.pid)
            found += [process, *process.children(recursive=True)]
    return found


def kill(node: Any) -> None:
    """End a node's processes with no warning, as a power cut would."""
    for process in processes(node):
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def loopback_cluster() -> Iterator[LoopbackCluster]:
    """A cluster with no nodes yet, which only this process and its children can join."""
    # Ray's sockets lie in here, and a socket's path must be short.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        mock.patch.dict(os.environ, TOKEN | LOOPBACK_ONLY | NO_STATISTICS, RAY_TMPDIR=folder),
        closing(LoopbackCluster(Path(folder))) as cluster,
    ):
        yield cluster


class Timing(NamedTuple):
    start: float  # seconds to connect, load the model and warm up
    work: float  # seconds for the images


def compare(model: Path, files: list[Path]) -> tuple[Timing, Timing]:
    """The times of the images on one node and on two. Different results are an error.

    The driver and Ray's own processes share the nodes' cores, so one node has no spare core.
    """
    if len(cores := sorted(os.sched_getaffinity(0))[:2]) < 2:
        raise RuntimeError("Two nodes need two cores.")
    job = detection_job(model, files, thresholds=[(None, 0)], device="cpu")
    inputs, timings, outputs = [(file, None) for file in files], [], []
    with loopback_cluster() as cluster:
        for nodes, core in enumerate(cores, start=1):
            cluster.add(core)
            with _pinned(set(cores[:nodes])):
                started = time.perf_counter()
                with hire(job, cluster.address) as team:
                    workers: Any = team
                    if workers.muster() != nodes:
                        raise RuntimeError(f"Expected {nodes} workers.")
                    list(team.map(islice(cycle(inputs), WARM_UP * nodes)))
                    warm = time.perf_counter()
                    found = list(team.map(inputs))
                    timings.append(Timing(warm - started, time.perf_counter() - warm))
                    outputs.append([detections.records("") for _, detections in found])
    if outputs[0] != outputs[1]:
        raise RuntimeError("One node and two found different objects.")
    return timings[0], timings[1]


@contextmanager
def _pinned(cores: set[int]) -> Iterator[None]:
    """Keep this thread, and the threads and processes that it starts, on these cores."""
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)


def run(bench: Bench) -> Iterator[Table]:
    if not find_spec("ray") or core_count() < 2:
        raise Skipped("it needs Ray and two cores.")
    files = [example.file for example in bench.test_examples(200)]
    timings = compare(bench.cold().project, files)
    rows = [
        {
            "Nodes": nodes,
            "Start, seconds": start,
            "Work, seconds": work,
            "Images a second": len(files) / work,
            "Over one node": timings[0].work / work,
        }
        for nodes, (start, work) in enumerate(timings, start=1)
    ]
    yield Table("Ray nodes", rows, f"{len(files)} images, with the same detections on both.")
