"""Results kept by everything that made them, so that none is computed twice.

DVC deletes a stage's outputs before running it. What lies here outlives that, a kill, and
`dvc gc`. Entries are written whole and renamed, so any number of runs can share a store.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import PARTIAL, write_bytes
from rcnn.pipeline.fingerprint import digest, fingerprint
from rcnn.pipeline.parallel import progress, thread_map

VARIABLE = "RCNN_STORE"
SHELF_NAME = re.compile(r"([a-z]+)-[0-9a-f]{32}")
ENTRY = "*.entry"
SEAL_BYTES = 32
ABANDONED_SECONDS = 3600  # no writer takes this long over one entry


def store_folder(setting: str) -> Path:
    """The store's place: the environment variable's if set, else that of the `store` setting."""
    if not (named := os.environ.get(VARIABLE)):
        return Path(setting).expanduser()
    if not (folder := Path(named).expanduser()).is_absolute():
        raise InputError(
            f"{VARIABLE} must be an absolute path, as stages run in the project; found {named!r}."
        )
    return folder


class Shelf:
    """The entries made one way, each named by its own input (an image's hash, say)."""

    def __init__(
        self, store: Path, kind: str, code: Iterable[object], libraries: list[str], recipe: object
    ) -> None:
        """`code` holds our functions or classes that make entries; their modules, and all that
        those import, are part of the key. `recipe` is all else that shapes an entry."""
        versions = {name: version(name) for name in ("numpy", *libraries)}
        self.key = digest(fingerprint(*(item.__module__ for item in code)), versions, recipe)[:32]
        self.folder = store / f"{kind}-{self.key}"

    def get(self, name: str) -> bytes | None:
        """The entry, or None if it is missing or damaged."""
        file = self._file(name)
        try:
            stored = file.read_bytes()
        except FileNotFoundError:
            return None
        data = stored[SEAL_BYTES:]
        if stored[:SEAL_BYTES] != self._seal(name, data):
            return None
        with suppress(OSError):  # another user's entry, or one just pruned
            os.utime(file)  # `prune` goes by the last use
        return data

    def put(self, name: str, data: bytes) -> None:
        write_bytes(self._file(name), self._seal(name, data) + data)

    def remove(self, name: str) -> None:
        self._file(name).unlink(missing_ok=True)

    def clear(self) -> None:
        """Remove every entry. Another run that wanted one computes it again."""
        for file in self.folder.glob(ENTRY):
            if not file.match(PARTIAL):
                file.unlink(missing_ok=True)

    def missing(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self._file(name).exists()]

    def fill(
        self,
        names: Sequence[str],
        compute: Callable[[list[str]], Generator[bytes, None, None]],
        title: str,
    ) -> Iterator[bytes]:
        """Each name's entry, in order. `compute` makes, in order, those that the shelf lacks."""
        if missing := self.missing(dict.fromkeys(names)):
            with closing(compute(missing)) as made:
                for name in progress(missing, title, len(missing)):
                    self.put(name, next(made))
        for name, data in zip(names, thread_map(self.get, names), strict=True):
            if data is None:  # damaged, or pruned meanwhile
                [data] = compute([name])
                self.put(name, data)
            yield data

    def _file(self, name: str) -> Path:
        return self.folder / ENTRY.replace("*", name)

    def _seal(self, name: str, data: bytes) -> bytes:
        seal = hashlib.sha256(f"{self.key}/{name}/".encode())
        seal.update(data)
        return seal.digest()


def entries(store: Path) -> Iterator[tuple[str, Path, os.stat_result]]:
    """The kind, file and status of each entry, whole or partial. Other files are not ours."""
    for shelf in sorted(store.glob("*/")):
        if match := SHELF_NAME.fullmatch(shelf.name):
            for file in shelf.glob(ENTRY):
                with suppress(FileNotFoundError):
                    yield match[1], file, file.stat()


def prune(store: Path, unused_days: float) -> int:
    """Remove the entries not used for that long, and return the bytes freed."""
    now, freed = time.time(), 0
    for _, file, status in entries(store):
        limit = ABANDONED_SECONDS if file.match(PARTIAL) else unused_days * 86400
        if now - status.st_mtime >= limit:
            file.unlink(missing_ok=True)
            freed += status.st_size
    return freed
