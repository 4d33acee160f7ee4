"""The time that each pretrained peer takes to reach our mAP50, over our cold run."""

from collections.abc import Iterator, Sequence

from benchmarks.bench import Bench, Skipped
from benchmarks.rivals import absent, rivals
from benchmarks.tables import Point, Table, accuracy


def verdict(curve: Sequence[Point], ours: Point) -> str:
    """When a peer's curve reached our mAP50, in multiples of our time, or its best at the stop.

    It is evaluated only at these points, so all that is known is between which two it did.
    """
    (unit, target), before = ours, 0.0
    for seconds, score in sorted(curve):
        if score >= target:
            since = f"between {before / unit:.2f}x and" if before else "within"
            return f"Reached our {target:.1f} {since} {seconds / unit:.2f}x our time."
        before = seconds
    best = max(score for _, score in curve)
    return f"Had not reached our {target:.1f} at {before / unit:.2f}x our time; best {best:.1f}."


def run(bench: Bench) -> Iterator[Table]:
    cold = bench.cold()
    if not cold.curve():
        raise Skipped("the test split has no objects.")
    [(name, [ours])] = cold.curve().items()
    for rival in rivals(bench):
        budget = bench.peer_seconds or bench.peer_budget * cold.seconds
        points = [(p["seconds"], p["metrics"]) for p in rival.train(budget, bench.peer_points)]
        runs = [(name, cold.seconds, cold.metrics), *((rival.title, *point) for point in points)]
        rows = [
            {
                "Detector": who,
                "Seconds": time,
                "Over ours": time / cold.seconds,
                **accuracy(metrics),
            }
            for who, time, metrics in runs
        ]
        curve = [(seconds, 100 * metrics["mAP50"]) for seconds, metrics in points]
        note = (
            f"{verdict(curve, ours)} Its clock leaves out start-up and evaluation; ours has both."
        )
        yield Table(f"Against {rival.title}", rows, note, cold.curve() | {rival.title: curve})
    yield from absent(bench)
