"""What `dvc.lock` says of a run, and finding the files that it names.

DVC's own readers are of no use here: they fetch from a remote what the cache lacks, and opening a
repository writes to it. The cache is read directly instead, where files are named by their MD5.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

from dvc.config import Config, ConfigError
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from voluptuous import Invalid

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import read_json
from rcnn.project import documents, graph, params
from rcnn.project.receipts import md5_of
from rcnn.project.versions import Version


class Lockfile:
    """The records of rcnn's stages, in their order; none if the file is missing or damaged."""

    def __init__(self, version: Version) -> None:
        self.project, self.cache = version.project, _cache(version.project)
        try:
            document = documents.parse(version.read(graph.RECORDS) or b"", str(graph.RECORDS))
            COMPILED_LOCKFILE_SCHEMA(document)
            recorded = document.get("stages", {})
        except (InputError, Invalid):
            recorded = {}
        self.stages: dict[str, Any] = {n: recorded[n] for n in graph.STAGES if n in recorded}

    def values(self) -> dict[str, Any]:
        """The parameters that the stages ran with, by dotted key; a value may be a whole block."""
        return {
            key: value
            for record in self.stages.values()
            for key, value in record.get("params", {}).get(params.FILE, {}).items()
        }

    def code(self, stage: str) -> dict[str, str]:
        """The stage's stamp or, in a checkout, the hashes of its source files."""
        stamps = self.stages.get(stage, {}).get("params", {}).get(graph.STAMPS)
        return stamps or {p: md5 for p, md5 in self._hashes(stage).items() if p.endswith(".py")}

    def md5(self, path: Path) -> str | None:
        """The hash that the file had for the last stage to use it."""
        found = (self._hashes(stage).get(path.as_posix()) for stage in reversed(self.stages))
        return next(filter(None, found), None)

    def locate(self, path: Path) -> Path | None:
        """An intact copy of the file as the run had it, in the cache or the workspace."""
        md5 = self.md5(path)
        return self._intact(md5, self.project / path) if md5 else None

    def is_unfinished(self) -> bool:
        """Whether a stage has since rewritten a file that a later stage had read."""
        outs = [out for record in self.stages.values() for out in record.get("outs", [])]
        seen = defaultdict(set)
        for stage in self.stages:
            for path, md5 in self._hashes(stage).items():
                seen[path].add(md5)
        written = {out["path"]: out.get("md5", "") for out in outs}
        for folder, md5 in list(written.items()):
            if md5.endswith(".dir") and (listing := self._intact(md5)):
                written |= {f"{folder}/{f['relpath']}": f["md5"] for f in read_json(listing)}
        return any(seen[path] - {md5} for path, md5 in written.items())

    def _hashes(self, stage: str) -> dict[str, str]:
        record = self.stages.get(stage, {})
        files = [*record.get("deps", []), *record.get("outs", [])]
        return {file["path"]: file.get("md5", "") for file in files}

    def _intact(self, md5: str, *others: Path) -> Path | None:
        for file in (self.cache / md5[:2] / md5[2:], *others):
            if file.is_file() and md5_of(file.read_bytes()) == md5.removesuffix(".dir"):
                return file
        return None


def _cache(project: Path) -> Path:
    try:
        moved = Config(str(project / ".dvc"))["cache"].get("dir")
    except ConfigError as error:
        raise InputError(f"{project / '.dvc'}: {error}") from None
    return Path(moved or project / ".dvc" / "cache") / "files" / "md5"
