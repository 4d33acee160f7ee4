"""The users' files that DVC must watch, beyond what `data.path` covers."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rcnn.pipeline.errors import InputError


def to_watch(project: Path, sources: Iterable[Path], covered: Path | None = None) -> list[str]:
    """The dependencies that cover `sources`, as `dvc.yaml` lists them.

    DVC does not look inside a linked folder, unless the link itself is the dependency. So links
    are listed, which also tells DVC when one is pointed elsewhere.

    Args:
        sources: the folders and files that were read.
        covered: a folder or file that is a dependency already.
    """
    sources = list(sources)
    real = [source.resolve() for source in sources]
    for source in real + ([covered.resolve()] if covered else []):
        refuse_project_inside(project, source)
    watched = [covered] if covered else []
    for root in watched:  # the list grows: a linked folder may hold further links
        for link in _links(root):
            target = link.resolve()
            is_read = any(target.is_relative_to(r) or r.is_relative_to(target) for r in real)
            if is_read and not link.parent.resolve().is_relative_to(target):
                watched += [link] * (target not in map(Path.resolve, watched))
    watched += [s for s, r in zip(sources, real, strict=True) if not _within(r, watched)]
    return sorted(as_dependency(project, path) for path in watched if path != covered)


def refuse_project_inside(project: Path, source: Path) -> None:
    if project.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"The project {project.resolve()} would lie inside {source}, which it reads; "
            "choose a --project outside that folder."
        )


def as_dependency(project: Path, path: Path) -> str:
    """A path from the project if it lies inside, and otherwise absolute; links stay links."""
    path, project = (Path(os.path.abspath(p.expanduser())) for p in (path, project))
    return (path.relative_to(project) if project in path.parents else path).as_posix()


def changed_between(paths: Iterable[Path], start: float, end: float) -> Path | None:
    """One of the files or folders, or one below them, that was written between the two times."""
    for root in paths:
        below = (
            os.path.join(folder, name)
            for folder, folders, files in os.walk(root)
            for name in folders + files
        )
        for path in (str(root), *below):
            try:
                status = os.stat(path)
            except FileNotFoundError:
                continue  # its folder's time shows the removal
            if start <= status.st_mtime <= end or start <= status.st_ctime <= end:
                return Path(path)
    return None


def _within(real: Path, roots: list[Path]) -> bool:
    return any(real.is_relative_to(root.resolve()) for root in roots)


def _links(root: Path) -> Iterator[Path]:
    for folder, folders, _ in os.walk(root):
        yield from (link for name in sorted(folders) if (link := Path(folder, name)).is_symlink())
