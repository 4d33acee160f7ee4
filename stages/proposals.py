"""Find each image's proposals: by Selective Search, unless the store has them, or in a file."""

from collections.abc import Iterator
from pathlib import Path

from rcnn.pipeline.arrays import Arrays, pack, unpack
from rcnn.pipeline.boxes import NO_BOXES
from rcnn.pipeline.data.records import ImageRecord, data_folder, load_records, open_record
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.proposals.given import ProposalFile, as_fractions
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import write_table
from rcnn.stages import paths

LIBRARIES = ["numba", "opencv-contrib-python-headless", "Pillow"]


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

    def propose(key: str) -> bytes:
        image = open_record(Path(settings.data.path), records[key])
        return pack({"boxes": search(image, **options)})

    entries = shelf.fill(list(records), lambda some: thread_map(propose, some), "Selective Search")
    return map(unpack, entries)
