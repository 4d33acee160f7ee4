"""Making a project, and bringing one up to date."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rcnn.pipeline.cluster.address import cluster_address
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import write_text
from rcnn.pipeline.settings import Settings
from rcnn.project import documents, graph, params
from rcnn.project.watching import refuse_project_inside, refuse_what_dvc_cannot_hash, to_watch
from rcnn.stages import paths
from rcnn.stages.resuming import start_files

# What `dvc init` would write, but with nothing sent out, and large outputs linked, not copied.
# By itself, DVC would hash them on half the cores, and on four at most.
DVC_FILES = {
    ".dvc/config": (
        "[core]\n    analytics = false\n    check_update = false\n    checksum_jobs = 8\n"
        '[cache]\n    type = "reflink,hardlink,copy"\n'
    ),
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    ".dvcignore": "__pycache__\n.DS_Store\nThumbs.db\n",
}
CLAIM = "cache/run.lock"
CACHED_RESULTS = [paths.MODEL, paths.REPORT, paths.SUSPECTS]  # DVC keeps these, and git the rest
IGNORED = ["/cache/", "/dvc_plots/", *(f"/{path.as_posix()}" for path in CACHED_RESULTS)]


def default_project(data: Path | None) -> Path:
    """The working directory if it is a project, else NAME-detector there or beside DATA."""
    if data is None or (is_project(Path()) and not is_other_checkout(Path())):
        return Path()
    data = data.expanduser().resolve()
    folder = data if data.is_dir() else data.parent
    name = f"{folder.name}-detector"
    return folder.parent / name if Path.cwd().is_relative_to(folder) else Path(name)


def is_project(folder: Path) -> bool:
    command = graph.read_graph(folder).get("dataset", {}).get("cmd")
    return command == graph.command("dataset")


def is_other_checkout(folder: Path) -> bool:
    """Whether stages run there would import other code than this."""
    return (folder / "rcnn" / "__init__.py").is_file() and not graph.is_checkout(folder)


@contextmanager
def claimed(project: Path) -> Iterator[None]:
    """Refuse a second `init` or `train` of a project, before it can change the settings."""
    with ExitStack() as stack:
        if is_project(project):
            lock = FileLock(project.resolve() / CLAIM, blocking=False, is_singleton=True)
            try:
                stack.enter_context(lock)
            except Timeout:
                raise InputError(
                    f"Another run is using {project.resolve()}; wait, or name another --project."
                ) from None
        yield


def prepare(project: Path, changes: dict[str, Any], read_data: bool) -> Settings:
    """Make or refresh a project. Nothing is written until the settings and data have passed.

    The data is read if `read_data` is set, or if the project has not read it this way before.
    """
    if is_other_checkout(project):
        raise InputError(
            f"{project.resolve()} is a checkout of rcnn with code of its own; run `python -m rcnn` "
            "there, or give DATA and another --project."
        )
    is_new = not is_project(project)
    if is_new and "data.path" not in changes:
        raise InputError(f"{project.resolve()} is no project yet; give DATA to make one.")
    if is_new:
        _refuse_foreign_files(project)
    document, settings = params.apply_changes(project, changes)
    cluster_address(settings.cluster)  # refuses a malformed one now, not some stages on
    data = project / settings.data.path
    if not data.exists():
        raise InputError(f"There is no folder or file {data}; give the data's place as DATA.")
    refuse_project_inside(project, data)

    watched = {name: to_watch(project, files) for name, files in _named_files(project, settings)}
    dataset = None
    if read_data or is_new or _stored_data(project) != document["data"]:
        from rcnn.stages.dataset import load, recall, remember

        dataset = load(data, settings, recall(project, settings))
        refuse_what_dvc_cannot_hash(project, dataset.sources)
        watched["dataset"] = to_watch(project, dataset.sources, data)

    project.mkdir(parents=True, exist_ok=True)
    graph.write_graph(project, watched)  # first, since it marks the folder as ours
    documents.save(project / params.FILE, document)
    _make_repository(project)
    inside = [settings.data.path, settings.store, *watched["maps"], *watched.get("dataset", [])]
    _ignore(project, [path for path in inside if Path(path).name and not Path(path).is_absolute()])
    if dataset:
        remember(project, settings, dataset)
    return settings


def _refuse_foreign_files(project: Path) -> None:
    for name in (graph.FILE, graph.STAMPS, graph.WATCHED, "cache", paths.RESULTS):
        if (project / name).exists():
            raise InputError(
                f"{project} is not a project, and its {name} would be overwritten; "
                "choose a new or empty folder as --project."
            )


def _named_files(project: Path, settings: Settings) -> Iterator[tuple[str, list[Path]]]:
    """The files that the settings name for each stage, which must exist."""
    named, maps = settings.chosen.proposals.file, settings.chosen.maps
    boxes = [project / Path(named).expanduser()] if named else []
    if boxes and not boxes[0].is_file():
        raise InputError(f"{settings.method}.proposals.file: there is no file {boxes[0]}.")
    yield "proposals", boxes
    weights = []
    if maps.weights:
        from rcnn.pipeline.networks.weights import find_weights

        weights = [find_weights(settings.backbone, str(project / Path(maps.weights).expanduser()))]
    yield "maps", weights
    yield "finetune", start_files(project, settings)


def _stored_data(project: Path) -> object:
    file = project / params.FILE
    return documents.load(file).get("data") if file.exists() else None


def _make_repository(project: Path) -> None:
    if not (project / ".git").exists():
        if not shutil.which("git"):
            raise InputError("A project is a git repository; install git and run again.")
        made = subprocess.run(["git", "init", "--quiet"], cwd=project, capture_output=True)
        if made.returncode:
            raise InputError(f"git init failed in {project}: {made.stderr.decode().strip()}")
    for name, text in DVC_FILES.items():
        if not (project / name).exists():
            write_text(project / name, text)


def _ignore(project: Path, inside: list[str]) -> None:
    """Keep outputs out of git, and data too: `dvc exp run` would commit what is not ignored."""
    file = project / ".gitignore"
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    literal = str.maketrans({sign: f"\\{sign}" for sign in "*?[]\\"})
    wanted = IGNORED + [
        f"/{path.translate(literal)}"
        for path in inside
        if not path.startswith(("..", "~", "cache/")) and f"/{path.partition('/')[0]}/" not in lines
    ]
    if added := [line for line in wanted if line not in lines]:
        write_text(file, "\n".join([*lines, *added, ""]))
