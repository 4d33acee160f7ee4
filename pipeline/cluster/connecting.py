"""Joining a Ray cluster that is already running."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rcnn.pipeline.cluster.address import NONE, Address

PATIENCE = 5  # seconds
# Ray reads these when it is imported. By default it tries a wrong address for minutes.
DEFAULTS = {
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": str(PATIENCE),
    "RAY_gcs_server_request_timeout_seconds": str(2 * PATIENCE),
}
# Without this, Ray replaces a loopback address with the one that leads to the internet.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
NO_STATISTICS = {"RAY_USAGE_STATS_ENABLED": "0"}


@contextmanager
def connected(address: Address) -> Iterator[None]:
    if not find_spec("ray"):
        raise address.fault("a cluster needs Ray: pip install 'rcnn[ray]'")
    try:
        socket.create_connection((address.host.strip("[]"), address.port), PATIENCE).close()
    except (OSError, UnicodeError) as error:
        raise address.fault(
            f"nothing answers there ({error}); start the cluster with `ray start --head`, or name "
            f"{NONE} to use this machine alone."
        ) from None
    is_loopback = address.host in ("127.0.0.1", "localhost", "[::1]")
    for name, value in (DEFAULTS | (LOOPBACK_ONLY if is_loopback else {})).items():
        os.environ.setdefault(name, value)
    os.environ.update(NO_STATISTICS)
    import ray

    try:
        ray.init(str(address), logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        ray.shutdown()
        if isinstance(error, ray.exceptions.AuthenticationError):  # it says what to do
            raise address.fault(str(error)) from None
        raise address.fault(
            f"{' '.join(str(error).split()).rstrip('.')}. Name the head's --port, with the same "
            "Python and Ray as here, and make this machine a node, if only by "
            f"`ray start --address {address} --num-cpus 0`."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()
