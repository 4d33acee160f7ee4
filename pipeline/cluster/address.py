"""Which cluster to use, if any."""

import os
import re
from typing import NamedTuple

from rcnn.pipeline.errors import InputError

VARIABLE = "RCNN_CLUSTER"
NONE = "none"
# Ray would take "auto" or "local" as leave to find or start a cluster.
FORM = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", re.ASCII)


class Address(NamedTuple):
    """A cluster's head node, and the `source` that named it, for messages."""

    host: str
    port: int
    source: str

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def fault(self, reason: str) -> InputError:
        return InputError(f"{self.source} {self}: {reason}")


def cluster_address(setting: str | None = None, option: str | None = None) -> Address | None:
    """From `--cluster`, else the environment variable, else the setting. None is this machine."""
    named = {"--cluster": option, VARIABLE: os.environ.get(VARIABLE), "cluster": setting}
    source, text = next(((name, text) for name, text in named.items() if text), ("", NONE))
    if text == NONE:
        return None
    if not (match := FORM.fullmatch(text)) or not 0 < int(match[2]) < 2**16:
        raise InputError(
            f"{source} must be the HOST:PORT that `ray start --head` printed, or {NONE} for this "
            f"machine alone; found {text!r}."
        )
    return Address(match[1], int(match[2]), source)
