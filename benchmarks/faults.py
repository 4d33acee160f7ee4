"""Kill runs, and fill their disk, at seeded moments; each must still end with the same bytes.

The runs are on the built-in data set. Each is stopped several times on its way, each time in a
later stage. One stop in five is a Ctrl-C, and the others are kill -9. The folder in --disk must be
on a small file system of its own, such as a 1 GB tmpfs, since that is filled to the last byte.
"""

import random
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.running import Run, outputs
from benchmarks.tables import Table
from rcnn.pipeline.data.sample import write_sample
from rcnn.project.graph import STAGES

SETTINGS = ["quality=fast", "frugal_rcnn.finetune.steps=320"]  # long enough for checkpoints
STOPS_PER_RUN = 5
FILLS = 5
MAX_DISK_BYTES = 4e9

Moment = tuple[str, float]


def moments(durations: dict[str, float], count: int, seed: int) -> list[Moment]:
    """Seeded times within the stages, which take turns."""
    chance = random.Random(seed)
    names = [list(STAGES)[i % len(STAGES)] for i in range(count)]
    return [(name, chance.uniform(0, durations[name])) for name in names]


def disturbed(
    project: Path, data: Path, settings: list[str], stops: list[Moment], fault: Callable[[Run], Run]
) -> tuple[dict[str, str], list[Run]]:
    """The outputs after a fault at each moment and a last run left alone, and the runs hit."""
    hit = []
    for moment in sorted(stops, key=lambda moment: list(STAGES).index(moment[0])):
        run = Run(project, data, settings)
        if run.reach(*moment):
            hit.append(fault(run))
        else:
            run.wait()
    Run(project, data, settings).wait()
    return outputs(project), hit


def fill_disk(run: Run, folder: Path) -> Run:
    filler = folder / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**22))
    run.wait(check=False)
    filler.unlink()
    return run


def run(bench: Bench) -> Iterator[Table]:
    if bench.disk and shutil.disk_usage(bench.disk).total > MAX_DISK_BYTES:
        raise ValueError("--disk must be on a file system of at most 4 GB.")
    chance, failures = random.Random(bench.seed), 0
    settings = [*SETTINGS, *(s for s in bench.assignments if not s.startswith("data."))]

    def kill(run: Run) -> Run:
        return run.stop(signal.SIGINT if chance.random() < 0.2 else signal.SIGKILL)

    with bench.scratch() as work:
        data = Path(work, "data")
        write_sample(data)
        durations = Run(Path(work, "alone"), data, settings).wait().durations()
        expected = outputs(Path(work, "alone"))

        def trial(parent: Path, stop_at: list[Moment], fault: Callable[[Run], Run]) -> int:
            nonlocal failures
            with tempfile.TemporaryDirectory(dir=parent) as folder:
                found, hit = disturbed(Path(folder, "project"), data, settings, stop_at, fault)
            wrong = sorted({name for name, _ in set(found.items()) ^ set(expected.items())})
            failures += bool(wrong)
            for run in hit:
                errors = [line for line in run.output.splitlines() if line.startswith("E")]
                traceback = " TRACEBACK" * ("Traceback" in run.output)
                first = [line[:90] for line in errors[:1]]
                print(f"  in {[*run.stages][-1]}:{traceback}", *first, file=sys.stderr)
            print(f"DIFFERENT: {wrong}" if wrong else "identical outputs", file=sys.stderr)
            return len(hit)

        kills = fills = 0
        waiting = moments(durations, 2 * bench.kills, bench.seed)  # some come too late
        while kills < bench.kills and waiting:
            stops, waiting = waiting[:STOPS_PER_RUN], waiting[STOPS_PER_RUN:]
            kills += trial(work, stops, kill)
        if bench.disk:
            stops = moments(durations, 2 * FILLS, bench.seed + 1)[::2]
            fills = trial(bench.disk, stops, lambda run: fill_disk(run, bench.disk))
    yield Table(
        "Faults", [{"Kills": kills, "Full disks": fills, "Runs with other outputs": failures}]
    )
    if failures:
        raise RuntimeError("A run that was stopped ended with other outputs.")
