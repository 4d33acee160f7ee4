"""Reruns after a changed setting, a fixed label or added images, over the cold run."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.editing import editable
from benchmarks.examples import Label, write_dataset
from benchmarks.running import Run
from benchmarks.tables import Cell, Table, accuracy
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.files import read_json
from rcnn.stages import paths

ADDED = 20
NUDGE = 0.1  # of a box's width


def nudged(label: Label) -> Label:
    left, top, right, bottom = label.box
    return label._replace(box=(left + NUDGE * (right - left), top, right, bottom))


def renamed(label: Label, classes: list[str]) -> Label:
    """The label with another of the classes, or with a new one if there is no other."""
    return label._replace(name=next((c for c in classes if c != label.name), "a new class"))


def run(bench: Bench) -> Iterator[Table]:
    cold, train = bench.cold(), list(bench.splits["train"])
    method, chosen = cold.settings.method, cold.settings.chosen
    trained = Split.load(cold.project / paths.TRAIN_LABELS)  # without the images set aside
    place, number = next(
        (place, number)
        for place, example in enumerate(train)
        for number, label in enumerate(example.labels)
        if example.name in trained.objects and not label.difficult
    )
    with editable(bench) as (project, data):

        def rerun(title: str, *settings: str, warm: bool = False) -> dict[str, Cell]:
            assignments = [f"{method}.{setting}" for setting in settings]
            again = Run(project, settings=assignments, warm=warm).wait()
            stages = ", ".join(f"{name} {time:.1f}" for name, time in again.durations().items())
            return {
                "Change": title,
                "Seconds": again.seconds,
                "% of the cold run": 100 * again.seconds / cold.seconds,
                "mAP50": accuracy(read_json(project / paths.METRICS))["mAP50"],
                "Seconds by stage": stages or "none",
            }

        def relabelled(title: str, label: Label, warm: bool = False) -> dict[str, Cell]:
            labels = list(train[place].labels)
            labels[number] = label
            train[place] = replace(train[place], labels=labels)
            write_dataset(data, {"train": train})
            return rerun(title, warm=warm)

        rows = [
            rerun("Nothing"),
            rerun("An SVM setting", f"svm.C={chosen.svm.C * 2}"),
            rerun("That setting changed back", f"svm.C={chosen.svm.C}"),
            rerun("A ridge setting", f"bbox.ridge={chosen.bbox.ridge * 2}"),
            rerun("An NMS setting", f"detect.nms_iou={chosen.detect.nms_iou * 0.8}"),
        ]
        yield Table("Reruns after a setting", rows, f"The cold run took {cold.seconds:.0f} s.")

        label = nudged(train[place].labels[number])
        rows = [relabelled("A box moved", label)]
        used = {record.name for record in bench.dataset.images}
        if spare := [example for example in bench.everything if example.name not in used][:ADDED]:
            write_dataset(data, {"train": (train := train + spare)})
            rows.append(rerun(f"{len(spare)} training images added"))
        if cold.resolution:
            label = renamed(label, trained.classes)
            rows.append(relabelled("A label's class changed, with `--warm`", label, warm=True))
        yield Table("Reruns after an edit", rows, "The label's image is trained on, not set aside.")
