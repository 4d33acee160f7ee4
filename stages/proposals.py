"""Run Selective Search on each image that the store has not seen."""

from pathlib import Path

from rcnn.pipeline.arrays import pack, unpack
from rcnn.pipeline.data.records import load_records, read_record
from rcnn.pipeline.parallel import thread_map
from rcnn.pipeline.proposals.fractions import search
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.store import Shelf, store_folder
from rcnn.pipeline.tables import write_table
from rcnn.stages import paths

LIBRARIES = ["numba", "opencv-contrib-python-headless", "Pillow"]


def run(settings: Settings) -> None:
    options = settings.frugal_rcnn.proposals.model_dump()
    records = {record.sha256: record for record in load_records(paths.IMAGES)}
    code = [search, read_record, pack]
    shelf = Shelf(store_folder(settings.store), "proposals", code, LIBRARIES, options)

    def propose(key: str) -> bytes:
        image = read_record(Path(settings.data.path), records[key])
        return pack({"boxes": search(image, **options)})

    keys = sorted(records)
    entries = shelf.fill(keys, lambda some: thread_map(propose, some), "Selective Search")
    write_table(paths.PROPOSALS, keys, map(unpack, entries))
