"""From a name that a user typed to a version of a project: a folder, a commit or an experiment."""

import difflib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rcnn.pipeline.data.problems import some
from rcnn.pipeline.errors import InputError
from rcnn.project.preparing import is_project

WORKSPACE = "workspace"
EXPERIMENTS = "refs/exps/??/*/*"  # DVC's: the baseline commit, split in two, and then the name


@dataclass(frozen=True)
class Version:
    name: str  # as typed
    project: Path
    commit: str | None = None  # None for the files as they lie in the project

    def read(self, path: Path) -> bytes | None:
        """A file of the kind that git keeps; None if this version has none."""
        if self.commit:
            return _git(self.project, "cat-file", "blob", f"{self.commit}:./{path.as_posix()}")
        file = self.project / path
        return file.read_bytes() if file.is_file() else None


def find_project(given: Path | None) -> Path | None:
    """The project given, or else the one that holds the working directory."""
    if given is None:
        return next(filter(is_project, [Path.cwd(), *Path.cwd().parents]), None)
    if not is_project(given):
        raise InputError(f"--project {given} is no project; `rcnn train DATA` makes one.")
    return given.resolve()


def resolve(name: str, project: Path | None) -> Version:
    """The one version that `name` can mean. Revisions and experiments are those of `project`."""
    folder = Path(os.path.expanduser(name))
    meanings: dict[str, Version] = {}  # by a spelling that means nothing else
    if name and is_project(folder):
        meanings[f"{os.path.join('.', name)} for the folder"] = Version(name, folder.resolve())
    if project and name == WORKSPACE:
        meanings[f"{project} for the workspace"] = Version(name, project)
    if project:
        for commit, kind in _commits(name, project).items():
            meanings[f"{commit[:12]} for the {kind}"] = Version(name, project, commit)
    if len(set(meanings.values())) > 1:
        raise InputError(f"{name} has more than one meaning; write {', or '.join(meanings)}.")
    if not meanings:
        raise InputError(_unknown(name, folder, project))
    return next(iter(meanings.values()))


def _commits(name: str, project: Path) -> dict[str, str]:
    """The commits that go by this name, each with what it is."""
    commits = {
        commit: f"experiment on {baseline[:7]}"
        for experiment, baseline, commit in _experiments(project)
        if experiment == name
    }
    # In two steps, since a suffix would become part of the text that `:/text` searches for.
    found = _words(project, "rev-parse", "--verify", "--end-of-options", name)
    if found and not found[0].startswith("^"):
        peeled = _words(project, "rev-parse", "--verify", f"{found[0]}^{{commit}}")
        commits |= dict.fromkeys(peeled, "git revision")
    return commits


def _experiments(project: Path) -> list[tuple[str, str, str]]:
    """Each one's name, the commit that it started from, and its own."""
    words = _words(project, "for-each-ref", "--format=%(refname) %(objectname)", EXPERIMENTS)
    places = (ref.split("/") for ref in words[::2])
    return [(p[4], p[2] + p[3], commit) for p, commit in zip(places, words[1::2], strict=True)]


def _unknown(name: str, folder: Path, project: Path | None) -> str:
    if name and folder.exists():
        return f"{name} is not a project's folder, nor a git revision or a DVC experiment."
    if project is None:
        return (
            f"There is no project folder {name}. For a revision, an experiment or the {WORKSPACE}, "
            "run this inside a project, or name one with --project."
        )
    unknown = (
        f"{name!r} is not a project folder, nor a git revision or DVC experiment of {project}."
    )
    if not _words(project, "rev-parse", "--verify", "HEAD"):
        return f"{unknown} That project has no commits yet."
    experiments = [experiment for experiment, _, _ in _experiments(project)]
    refs = _words(project, "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags")
    names = [WORKSPACE, "HEAD", *refs, *experiments]
    close = {known.lower(): known for known in names}
    if match := difflib.get_close_matches(name.lower(), close, n=1, cutoff=0.75):
        return f"{unknown} Did you mean {close[match[0]]}?"
    return f"{unknown} It has: {some(names, 10)}."


def _words(project: Path, *arguments: str) -> list[str]:
    return os.fsdecode(_git(project, *arguments) or b"").split()


def _git(project: Path, *arguments: str) -> bytes | None:
    """The output, or None if git has no such thing."""
    if not shutil.which("git"):
        raise InputError("Looking up a project's revisions needs git; install it and run again.")
    offline = os.environ | {"GIT_NO_LAZY_FETCH": "1"}  # a partial clone would ask its remote
    done = subprocess.run(["git", *arguments], cwd=project, env=offline, capture_output=True)
    return None if done.returncode else done.stdout
