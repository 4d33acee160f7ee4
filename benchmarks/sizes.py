"""Cold runs on subsets of DATA, small and at 12 megapixels, and what ten times the images cost.

The subsets come from all of DATA's splits, and a fifth of each is tested on. All get the quality's
usual number of cells and no tiles, so that an image is the same work for the backbone in each.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, Skipped
from benchmarks.examples import copied, subset
from benchmarks.projects import Cold, compared
from benchmarks.resizing import as_photo, mean_megabytes
from benchmarks.tables import Table
from rcnn.pipeline.data.images import find_images
from rcnn.pipeline.settings.frugal import PRESETS

GROWTH = 10


class Case(NamedTuple):
    count: int
    data: Path
    cold: Cold


def cases(bench: Bench) -> Iterator[tuple[str, list[Case]]]:
    """For each method and kind of image, a title and the runs at each size that DATA can fill."""
    settings, available = bench.settings(), len(bench.everything)
    patches = settings.frugal_rcnn.maps.patches
    patches = PRESETS[settings.quality].patches if patches == "auto" else patches
    fixed = f"frugal_rcnn.maps.patches={patches}", "frugal_rcnn.maps.cell_pixels=null"
    kinds = ("small", bench.sizes, copied), ("12MP", bench.photo_sizes, as_photo)
    if all(count > available for count in bench.sizes + bench.photo_sizes):
        raise Skipped(f"DATA has only {available:,} images; name smaller --sizes.")
    for method in bench.methods or [settings.method]:
        for kind, counts, write in kinds:
            found = []
            for count in (count for count in counts if count <= available):
                data = bench.written(f"{kind}-{count}", subset(bench.everything, count), write)
                found.append(
                    Case(count, data, bench.cold(f"method={method}", *fixed, written=data))
                )
            if found:
                yield f"`{method}`, {kind} images", found


def run(bench: Bench) -> Iterator[Table]:
    for title, found in cases(bench):
        megabytes = mean_megabytes(find_images([found[-1].data]))
        note = (
            f"A file has {megabytes:.2f} MB on average. DATA has {len(bench.everything):,} images."
        )
        yield from compared(title, {f"{case.count:,} images": case.cold for case in found}, note)
        rows = [
            {
                "Images": f"{more.count:,} over {fewer.count:,}",
                "Time": more.cold.seconds / fewer.cold.seconds,
                "Peak memory": more.cold.peak / fewer.cold.peak,
            }
            for fewer in found
            for more in found
            if more.count == GROWTH * fewer.count
        ]
        if rows:
            yield Table(f"{title}: ten times the images", rows)
