"""The users' files that DVC must watch, beyond what `data.path` covers."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import holds


def to_watch(project: Path, sources: Iterable[Path], data: Path | None = None) -> list[str]:
    """The dependencies that cover `sources`, as `dvc.yaml` lists them.

    DVC does not look inside a linked folder, unless the dependency's own path goes through the
    link. Such a path also tells DVC when the link is pointed elsewhere.

    Args:
        sources: the folders and files that were read, by the paths that reached them.
        data: DATA, which is a dependency already. The reader resolves the links above it.
    """
    watched = []
    for source in sources:
        refuse_project_inside(project, source)
        if data:
            folder = data if data.is_dir() else data.parent
            if source.is_relative_to(folder.resolve()):
                source = folder / source.relative_to(folder.resolve())
        if not (data and holds(data, source)):
            watched.append(as_dependency(project, source))
    return sorted(watched)


def refuse_project_inside(project: Path, source: Path) -> None:
    if project.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"The project {project.resolve()} would lie inside {source}, which it reads; "
            "choose a --project outside that folder."
        )


def refuse_what_dvc_cannot_hash(project: Path, sources: Iterable[Path]) -> None:
    """Name the two kinds of file on which DVC would stop with no advice."""
    for source in sources:
        is_outside = not source.is_relative_to(project.resolve())
        for path in _below(source):
            if not os.path.exists(path):
                raise InputError(f"{path} is a broken link, which DVC cannot hash; remove it.")
            if is_outside and os.path.basename(path) == ".dvcignore":
                raise InputError(
                    f"DVC cannot depend on a folder that holds {path}; give as DATA a folder "
                    "below that one, or the label file."
                )


def as_dependency(project: Path, path: Path) -> str:
    """A path from the project if it lies inside, and otherwise absolute; links stay links."""
    path, project = (Path(os.path.abspath(p.expanduser())) for p in (path, project))
    return (path.relative_to(project) if project in path.parents else path).as_posix()


def changed_between(paths: Iterable[Path], start: float, end: float) -> Path | None:
    """One of the files or folders, or one below them, that was written between the two times."""
    for root in paths:
        for path in (str(root), *_below(root)):
            try:
                status = os.stat(path)
            except FileNotFoundError:
                continue  # its folder's time shows the removal
            if start <= status.st_mtime <= end or start <= status.st_ctime <= end:
                return Path(path)
    return None


def _below(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        yield from (os.path.join(folder, name) for name in folders + files)
