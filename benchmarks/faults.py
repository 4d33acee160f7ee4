"""Kill runs, and fill their disk, at seeded moments; each must still end with the same bytes.

    python -m benchmarks.faults [--kills 50] [--disk FOLDER]

A run is stopped several times on its way, each time in a later stage. One stop in five is a
Ctrl-C, and the others are kill -9. FOLDER must be on a small file system of its own, such as
a 1 GB tmpfs, since that is filled to the last byte.
"""

import argparse
import random
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchmarks.running import Run, outputs
from rcnn.pipeline.data.sample import write_sample
from rcnn.project.graph import STAGES

SETTINGS = ["quality=fast", "frugal_rcnn.finetune.steps=320"]  # long enough for checkpoints
STOPS_PER_RUN = 5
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--disk", type=Path, help="where to fill the disk; skipped if not given")
    parser.add_argument("--fills", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.disk and shutil.disk_usage(options.disk).total > MAX_DISK_BYTES:
        parser.error("--disk must be on a file system of at most 4 GB")
    chance, failures = random.Random(options.seed), 0

    def kill(run: Run) -> Run:
        return run.stop(signal.SIGINT if chance.random() < 0.2 else signal.SIGKILL)

    with tempfile.TemporaryDirectory() as work:
        data = Path(work, "data")
        write_sample(data)
        durations = Run(Path(work, "alone"), data, SETTINGS).wait().durations()
        expected = outputs(Path(work, "alone"))

        def trial(parent: Path, stop_at: list[Moment], fault: Callable[[Run], Run]) -> int:
            nonlocal failures
            with tempfile.TemporaryDirectory(dir=parent) as folder:
                found, hit = disturbed(Path(folder, "project"), data, SETTINGS, stop_at, fault)
            wrong = sorted({name for name, _ in set(found.items()) ^ set(expected.items())})
            failures += bool(wrong)
            for run in hit:
                errors = [line for line in run.output.splitlines() if line.startswith("E")]
                traceback = " TRACEBACK" * ("Traceback" in run.output)
                print(f"  in {[*run.stages][-1]}:{traceback}", *[line[:90] for line in errors[:1]])
            print(f"DIFFERENT: {wrong}" if wrong else "identical outputs", flush=True)
            return len(hit)

        kills = fills = 0
        waiting = moments(durations, 2 * options.kills, options.seed)  # some come too late
        while kills < options.kills:
            stops, waiting = waiting[:STOPS_PER_RUN], waiting[STOPS_PER_RUN:]
            kills += trial(Path(work), stops, kill)
        if options.disk:
            stops = moments(durations, 2 * options.fills, options.seed + 1)[::2]
            fills = trial(options.disk, stops, lambda run: fill_disk(run, options.disk))
    print(f"{kills} kills, {fills} full disks, {failures} runs with other outputs")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
