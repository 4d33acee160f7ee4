"""Two runs side by side: what differed, and what came of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from rcnn.pipeline.data.problems import plural, some
from rcnn.pipeline.evaluation.pairing import Evidence, SplitChange, common_test, split_change
from rcnn.pipeline.evaluation.significance import (
    FEW,
    MIN_IMAGES,
    Change,
    paired_changes,
    untested,
)
from rcnn.pipeline.settings import Method
from rcnn.project.graph import STAGES
from rcnn.project.recorded import SPLITS, MissingEvidence, Run, load_evidence
from rcnn.stages import paths

UNRECORDED = ("device", "store", "cluster")  # they rerun nothing, so they explain no result


@dataclass
class Comparison:
    """What `rcnn compare --json` prints; docs/comparing.md explains the fields."""

    a: dict[str, str | None]
    b: dict[str, str | None]
    settings: dict[str, dict[str, Any]]
    code: list[str]
    metrics: dict[str, Change]
    classes: dict[str, Change]
    notes: list[str]
    data: dict[str, SplitChange] = field(default_factory=dict)
    same_data: bool | None = None
    images: int | None = None
    untested: str | None = None


def compare(a: Run, b: Run) -> Comparison:
    """The stored figures, replaced by tested ones where both runs' detections are at hand."""
    result = Comparison(
        _identity(a),
        _identity(b),
        dict(_changed_settings(a, b)),
        [stage for stage in STAGES if _differ(a.lock.code(stage), b.lock.code(stage))],
        metrics=_side_by_side(a.metrics, b.metrics),
        classes=_side_by_side(a.classes, b.classes),
        notes=list(dict.fromkeys(a.notes + b.notes)),
    )
    evidence, missing = [], []
    for run in (a, b):
        try:
            evidence.append(load_evidence(run))
        except MissingEvidence as error:
            missing.append(str(error))
    if missing:
        result.untested = " ".join(dict.fromkeys(missing))
        _compare_hashes(result, a, b)
    else:
        _compare_evidence(result, evidence[0], evidence[1])
    return result


def _identity(run: Run) -> dict[str, str | None]:
    return vars(run.version) | {"project": str(run.version.project)}


def _changed_settings(a: Run, b: Run) -> Iterator[tuple[str, dict[str, Any]]]:
    """A side that lacks a key, being older, is left out of that key's entry."""
    in_use = [run.settings.get("method") for run in (a, b)]
    ignored = {*UNRECORDED, *(method for method in get_args(Method) if method not in in_use)}
    for key in a.settings | b.settings:
        sides = {s: run.settings[key] for s, run in (("a", a), ("b", b)) if key in run.settings}
        if key.partition(".")[0] not in ignored and (len(sides) < 2 or sides["a"] != sides["b"]):
            yield key, sides


def _differ(a: dict[str, str], b: dict[str, str]) -> bool:
    return any(b.get(key, value) != value for key, value in a.items())


def _side_by_side(a: dict[str, float | None], b: dict[str, float | None]) -> dict[str, Change]:
    return {key: untested(a.get(key), b.get(key)) for key in b | a}


def _compare_hashes(result: Comparison, a: Run, b: Run) -> None:
    """All that can be said of the data without the files."""
    files = [path for path in (paths.IMAGES, *SPLITS.values()) if a.lock.md5(path)]
    changed = [path for path in files if b.lock.md5(path) not in (None, a.lock.md5(path))]
    if a.lock.md5(paths.TEST_LABELS) and b.lock.md5(paths.TEST_LABELS):
        result.same_data = not changed
    if paths.TEST_LABELS in changed:
        result.notes.append(
            "A and B were scored on different test images or labels, so a change need not be "
            "the detector's."
        )


def _compare_evidence(result: Comparison, a: Evidence, b: Evidence) -> None:
    result.data = {split: split_change(a, b, split) for split in a.splits if split in b.splits}
    result.same_data = not any(c.added or c.removed or c.relabelled for c in result.data.values())
    truth, found = common_test(a, b)
    if not truth.objects or not truth.classes:
        result.untested = (
            f"A and B have no {'class' if truth.objects else 'test image'} in common. Each was "
            "scored on its own test split, so a change need not be the detector's."
        )
        return
    means, result.classes = paired_changes(truth, found, b.detections)
    result.images = len(truth.objects)
    if departures := list(_departures(a, b, result.data["test"], len(truth.objects))):
        result.notes += [*departures, "The figures therefore differ from those in metrics.json."]
        result.metrics = {}  # the proposals' recall is known for the whole splits only
    result.metrics |= means
    rare = [name for name, change in result.classes.items() if change.verdict == FEW]
    if rare and means["mAP50"].verdict != FEW:
        result.notes.append(
            f"Fewer than {MIN_IMAGES} test images hold {some(rare)}. Such classes count fully in "
            "the means, whose intervals may then be too narrow."
        )


def _departures(a: Evidence, b: Evidence, test: SplitChange, shared: int) -> Iterator[str]:
    """Sentences on how the common test departs from each run's own."""
    if test.added or test.removed:
        yield f"The test splits differ; both are scored on the {plural(shared, 'image')} in both."
    if test.relabelled:
        images = plural(test.relabelled, "test image")
        yield f"The labels of {images} differ; both are scored against B's."
    for side, own, other in (("A", a, b), ("B", b, a)):
        if only := sorted({*own.splits["test"].classes} - {*other.splits["test"].classes}):
            yield f"Left out, as only {side} has such a class: {some(only, 10)}."
