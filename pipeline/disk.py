"""Stopping before long work whose results would not fit on the disk."""

import shutil
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from rcnn.pipeline.errors import InputError

RESERVE = 32 * 2**20  # for DVC's records and the small outputs


def size_text(size: float) -> str:
    return tqdm.format_sizeof(size, "B", 1000)


def require_space(work: str, *needs: tuple[Path, float]) -> None:
    """Stop unless each (folder, bytes) fits. The folders may share a disk, and need not exist."""
    wanted: Counter[int] = Counter()
    places = {}
    for folder, size in needs:
        folder = folder.absolute()
        place = next(path for path in (folder, *folder.parents) if path.exists())
        wanted[place.stat().st_dev] += int(size)
        places[place.stat().st_dev] = place
    for disk, size in wanted.items():
        if (free := shutil.disk_usage(places[disk]).free) < size + RESERVE:
            raise InputError(
                f"{work} needs about {size_text(size + RESERVE)} on the disk of {places[disk]}, "
                f"which has {size_text(free)} free. Free some (`rcnn store --prune DAYS` and "
                "`dvc gc --workspace` remove old results) and run again; no work is lost."
            )
