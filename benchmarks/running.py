"""Running `rcnn train` as a user does, while watching its stages."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.commands import memory
from rcnn.pipeline.fingerprint import file_digest
from rcnn.project.graph import STAGES
from rcnn.stages import paths

FORKS_INTERVAL = 2  # seconds between readings of their memory, which are slow


class Run:
    """One `rcnn train`, in a process group of its own, with the project's own store."""

    def __init__(
        self,
        project: Path,
        data: Path | None = None,
        settings: Iterable[str] = (),
        warm: bool = False,
    ):
        command = [
            sys.executable,
            "-m",
            "rcnn",
            "train",
            "--project",
            project,
            *filter(None, [data, warm and "--warm"]),
        ]
        self.started, self.output = time.monotonic(), ""
        self.forks_due = 0.0
        self.stages: dict[str, float] = {}  # when each one that ran began
        self.peaks: dict[str, float] = {}  # its largest resident memory, in MiB
        self.process = subprocess.Popen(
            command + [f"-S{setting}" for setting in settings],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=project.parent,
            env={key: value for key, value in os.environ.items() if key != "RCNN_STORE"},
            start_new_session=True,
        )
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def _read(self) -> None:
        with self.process.stdout as lines:
            for line in lines:
                self.output += line
                if match := re.match(r"Running stage '(\w+)'", line):
                    self.stages[match[1]] = time.monotonic()
        self.ended = time.monotonic()

    def wait(self, check: bool = True) -> "Run":
        try:
            while self.reader.is_alive():
                self._sample_memory()
                self.reader.join(0.25)
        except BaseException:  # Ctrl-C, or a test's time limit, does not reach its process group
            self.stop(signal.SIGKILL)
            raise
        if self.process.wait() and check:
            raise RuntimeError(f"rcnn train failed:\n{self.output}")
        return self

    def _sample_memory(self) -> None:
        """A stage's resident memory and its forks' own. Linux keeps the former's peak."""
        with suppress(psutil.Error):
            stages = (
                child
                for child in psutil.Process(self.process.pid).children(recursive=True)
                if child.cmdline()[-2:-1] == ["stage"]
            )
            if stage := next(stages, None):  # parents come before their forks
                name, (now, most) = stage.cmdline()[-1], memory(stage.pid)
                if time.monotonic() > self.forks_due:
                    self.forks_due = time.monotonic() + FORKS_INTERVAL
                    now += sum(fork.memory_full_info().uss for fork in stage.children()) / 2**20
                self.peaks[name] = max(self.peaks.get(name, 0), now, most)

    def reach(self, stage: str, seconds: float) -> bool:
        """Wait until that long after the stage, or a later one, began; False if the run ends."""
        later = set(list(STAGES)[list(STAGES).index(stage) :])
        while self.reader.is_alive() and not later & set(self.stages):
            time.sleep(0.005)
        self.reader.join(seconds)
        return self.reader.is_alive()

    def stop(self, how: signal.Signals) -> "Run":
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)
        return self.wait(check=False)

    @property
    def seconds(self) -> float:
        return self.ended - self.started

    def durations(self) -> dict[str, float]:
        """Each stage's time, with DVC's work on its outputs."""
        ends = [*self.stages.values(), self.ended][1:]
        return {name: end - self.stages[name] for name, end in zip(self.stages, ends, strict=True)}


def outputs(project: Path) -> dict[str, str]:
    """The hash of every file that the stages wrote."""
    roots = [paths.RESULTS, *(Path("cache", name) for name in STAGES)]
    files = (file for root in roots for file in (project / root).rglob("*") if file.is_file())
    return {file.relative_to(project).as_posix(): file_digest(file) for file in files}
