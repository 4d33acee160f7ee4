"""Find each image's proposals: by Selective Search, unless the store has them, or in a file."""

from collections.abc import Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.boxes import NO_BOXES
from rcnn.pipeline.cluster.address import cluster_address
from rcnn.pipeline.cluster.jobs import Job
from rcnn.pipeline.cluster.teams import hire
from rcnn.pipeline.data.records import ImageRecord, data_folder, load_records, open_record
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.proposals.given import ProposalFile, as_fractions
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import write_table
from rcnn.stages import paths

LIBRARIES = ["numba", "opencv-contrib-python-headless", "Pillow"]
BATCH = 8  # an image takes milliseconds


def run(settings: Settings) -> list[Path]:
    options = settings.proposals
    records = dict(sorted({r.sha256: r for r in load_records(paths.IMAGES)}.items()))
    sources = [Path(str(options.file)).expanduser()] if options.source == "file" else []
    if sources:
        file, folder = ProposalFile(sources[0]), data_folder(Path(settings.data.path))
        given = ((file[folder / (r.file or r.name)], r.width, r.height) for r in records.values())
        rows: Iterator[Arrays] = ({"boxes": as_fractions(*g, options.max_boxes)} for g in given)
    elif options.source == "none":
        rows = ({"boxes": NO_BOXES} for _ in records)
    else:
        rows = _searched(settings, records)
    write_table(paths.PROPOSALS, list(records), rows)
    return sources


def _searched(settings: Settings, records: dict[str, ImageRecord]) -> Iterator[Arrays]:
    from rcnn.pipeline.proposals.fractions import search

    options = settings.proposals.model_dump(exclude={"file"})
    code = [search, open_record, pack]
    shelf = Shelf(store_folder(settings.store), "proposals", code, LIBRARIES, options)

    data = data_folder(Path(settings.data.path))
    job = Job(partial(Searching, data, options), LIBRARIES, [data], batch=BATCH)

    def compute(keys: list[str]) -> Generator[bytes, None, None]:
        with hire(job, cluster_address(settings.cluster)) as team:
            yield from team.map(map(records.get, keys))

    return map(unpack, shelf.fill(list(records), compute, "Selective Search"))


class Searching:
    def __init__(self, data: Path, options: dict[str, Any]) -> None:
        from rcnn.pipeline.proposals.fractions import search

        self._data, self._options, self._search = data, options, search

    def __call__(self, records: Iterable[ImageRecord]) -> Generator[bytes, None, None]:
        return thread_map(self._propose, records)

    def _propose(self, record: ImageRecord) -> bytes:
        return pack({"boxes": self._search(open_record(self._data, record), **self._options)})
