"""The process that does a job on a cluster's node."""

import os
from collections.abc import Callable
from typing import Any

from rcnn.pipeline.cluster.jobs import Job, Work
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.memory import keep_freed_memory


class Worker:
    work: Work

    def load(self, job: Job[Any], expected: dict[str, str], cores: int, gpus: int) -> list[object]:
        """Load the job, unless its surroundings differ, and return the hardware's identity."""
        found = job.surroundings()
        if other := [name for name in expected if found.get(name) != expected[name]]:
            listed = "; ".join(f"{n} is {found.get(n)} there and {expected[n]} here" for n in other)
            raise InputError(
                f"{listed}. Give every node the same installation, and the same files at the same "
                "paths."
            )
        os.environ["RCNN_CORES"] = str(cores)
        if not gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        keep_freed_memory()
        self.work = _plainly(job.load)
        hardware = getattr(self.work, "hardware", None)
        return hardware.identity() if hardware else []

    def run(self, function: Callable[[Work], Any]) -> Any:
        return _plainly(lambda: function(self.work))


def _plainly(function: Callable[[], Any]) -> Any:
    """Raise what a user can mend as one type, which the driver knows to show as it stands."""
    try:
        return function()
    except (InputError, OSError) as error:
        raise InputError(str(error)) from None
