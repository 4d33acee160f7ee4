"""Images a second in prediction at `quality: fast`, over each peer's."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.predicting import seconds_an_image
from benchmarks.rivals import absent, rivals
from benchmarks.tables import Table


def run(bench: Bench) -> Iterator[Table]:
    files = [example.file for example in bench.test_examples(100)]
    projects = {cold.project: cold for cold in (bench.cold("quality=fast"), bench.cold())}
    times = {
        f"rcnn, `quality: {cold.settings.quality}`": seconds_an_image(project, files)
        for project, cold in projects.items()
    }
    fast = next(iter(times.values()))
    for rival in rivals(bench):
        result = rival.predict(files)
        times[f"{rival.title} ({result['way']})"] = result["seconds"]
    rows = [
        {"Detector": name, "Images a second": 1 / seconds, "Ours at `fast` over it": seconds / fast}
        for name, seconds in times.items()
    ]
    note = f"{len(files)} test images, with decoding and without start-up."
    yield Table("Speed of prediction", rows, note)
    yield from absent(bench)
