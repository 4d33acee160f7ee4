"""The stages, what each depends on, and the `dvc.yaml` that says so."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq

import rcnn
from rcnn.pipeline.fingerprint import fingerprint, source_files
from rcnn.project import documents, params
from rcnn.stages import paths

FILE = "dvc.yaml"
STAMPS = "code.yaml"
WATCHED = "watched.yaml"
RECORDS = Path("dvc.lock")
HEADER = (
    "`rcnn init` and `rcnn train` write the stages from dataset to evaluate, and keep any others.\n"
    "Run `rcnn init` here if DVC misses a source file, as after an upgrade or on another machine."
)


@dataclass(frozen=True)
class Stage:
    params: list[str]
    needs: list[Path]
    outs: list[Path]
    watches: bool = False  # whether it reads users' files that only a run can name


def _block(name: str) -> list[str]:
    return ["method", f"${{method}}.{name}"]


_TRAINING = [paths.IMAGES, paths.TRAIN_LABELS]
STAGES = {
    # With `method` here, a mistyped one gets our message before DVC misses its block.
    "dataset": Stage(["method", "data", "dataset"], [], [paths.DATASET], watches=True),
    "proposals": Stage(
        [*_block("proposals"), "quality"], [paths.IMAGES], [paths.PROPOSALS], watches=True
    ),
    "maps": Stage(
        [*_block("maps"), "quality", "precision"],
        [paths.IMAGES, paths.RESOLUTION],
        [paths.MAPS],
        watches=True,
    ),
    "finetune": Stage(
        [
            *_block("finetune"),
            "${method}.maps",
            "${method}.proposals.source",
            "quality",
            "precision",
        ],
        [*_TRAINING, paths.TESTED, paths.PROPOSALS, paths.MAPS],
        [paths.FINETUNE],
        watches=True,
    ),
    "features": Stage(
        [*_block("features"), "precision"],
        [*_TRAINING, paths.PROPOSALS, paths.MAPS, paths.FINETUNE],
        [paths.FEATURES],
    ),
    "svm": Stage(
        _block("svm"), [*_TRAINING, paths.TRAIN_FEATURES, paths.REGION_RULES], [paths.SVMS]
    ),
    "bbox": Stage(
        _block("bbox"), [*_TRAINING, paths.TRAIN_FEATURES, paths.REGION_RULES], [paths.REGRESSORS]
    ),
    "detect": Stage(
        [*_block("detect"), "${method}.proposals", "quality"],
        [
            *(*_TRAINING, paths.BACKBONE, paths.NETWORK, paths.FACTORS, paths.REGION_RULES),
            *(paths.TEST_FEATURES, paths.SVMS, paths.REGRESSORS, paths.CALIBRATION_LABELS),
            paths.TAUGHT,
        ],
        [paths.DETECTIONS, paths.MODEL],
    ),
    # With the whole of params.yaml here, a key mistyped anywhere gets checked.
    "evaluate": Stage(
        ["method", "quality"],
        [
            *(Path(params.FILE), *_TRAINING, paths.CALIBRATION_LABELS, paths.TEST_LABELS),
            *(paths.LOSSES, paths.TRAIN_FEATURES, paths.TEST_FEATURES),
            *(paths.DETECTIONS, paths.MODEL),
        ],
        [paths.REPORT, paths.SUSPECTS],
    ),
}
PLOTS = {
    "pr.csv": {"x": "recall", "y": "precision"},
    "proposal_recall.csv": {"x": "iou", "y": "recall"},
    "pr.png": {},
    paths.PICTURE.name: {},
}


def command(name: str) -> str:
    return f"python -m rcnn stage {name}"


def modules(name: str) -> tuple[str, ...]:
    """The modules that a stage loads by name; the rest of its code is what they import."""
    return "rcnn.__main__", "rcnn.commands.stage", f"rcnn.stages.{name}"


def is_checkout(project: Path) -> bool:
    """Whether the running code lies in the project itself, where DVC can hash it."""
    return Path(rcnn.__path__[0]).resolve().parent == project.resolve()


def stamp(name: str) -> str:
    return f"sha256-{fingerprint(*modules(name))[:16]}"


def entry(name: str, project: Path, watched: Iterable[str] = ()) -> dict[str, Any]:
    """A stage as it stands in `dvc.yaml`.

    A checkout's stages depend on their source files. Those of other projects depend on stamps
    of the installed code, which are the same on every machine; there, only `dataset` lists the
    files, so that after an upgrade something runs and finds the stamps out of date.
    """
    stage, watched = STAGES[name], list(watched)
    keys: list[object] = [*stage.params]
    if is_checkout(project):
        files = source_files(*modules(name)).values()
        code = [file.resolve().relative_to(project.resolve()) for file in files]
    else:
        keys.append({STAMPS: [name]})
        everything = source_files(*(module for other in STAGES for module in modules(other)))
        code = list(everything.values()) if name == "dataset" else []
    deps = ["${data.path}"] * (name == "dataset") + list(map(_literal, watched))
    # A stage that finds more to watch adds it. With the list among its parameters too, DVC's run
    # cache can never serve that run for the shorter list.
    keys += [{WATCHED: [name]}] * stage.watches
    deps += [_literal(path.as_posix()) for path in stage.needs + code]
    result: dict[str, Any] = {"cmd": command(name), "params": _inline(keys), "deps": _inline(deps)}
    result["outs"] = _inline(path.as_posix() for path in [*stage.outs, paths.receipt(name)])
    if name == "evaluate":
        result["metrics"] = [{paths.METRICS.as_posix(): {"cache": False}}]
        result["plots"] = [
            {(paths.RESULTS / file).as_posix(): {"cache": False, **axes}}
            for file, axes in PLOTS.items()
        ]
    return result


def _literal(path: str) -> str:
    return path.replace("${", "\\${")  # or DVC would look for a variable


def _inline(items: Iterable[object]) -> CommentedSeq:
    listed = CommentedSeq(items)
    listed.fa.set_flow_style()
    return listed


def read_graph(project: Path) -> dict[str, Any]:
    """The stages of the project's `dvc.yaml`, if it has one."""
    file = project / FILE
    return (documents.load(file).get("stages") or {}) if file.exists() else {}


def read_watched(project: Path) -> dict[str, list[str]]:
    """By stage, the users' files and folders that it depends on besides `data.path`."""
    file = project / WATCHED
    return documents.load(file) if file.exists() else {}


def write_graph(project: Path, watched: dict[str, list[str]]) -> None:
    """Bring `dvc.yaml` and the stamps up to date. Stages not in `watched` keep their lists."""
    file = project / FILE
    if file.exists():
        document = documents.load(file, keep_comments=True)
    else:
        document = CommentedMap()
        document.yaml_set_start_comment(HEADER)
    stages = document.setdefault("stages", {})
    before = read_watched(project)
    watched = {
        name: watched.get(name, [p for p in before.get(name, []) if (project / p).exists()])
        for name, stage in STAGES.items()
        if stage.watches
    }
    for name in STAGES:
        stages[name] = entry(name, project, watched.get(name, []))
    documents.save(file, document, width=100)
    documents.save(project / WATCHED, watched)
    if not is_checkout(project):
        documents.save(project / STAMPS, {name: stamp(name) for name in STAGES})
