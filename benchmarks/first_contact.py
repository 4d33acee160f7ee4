"""`make` in a fresh clone, once it is installed, against the bare backbone on 400 images.

python -m benchmarks.first_contact
"""

import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.backbone import bare_seconds
from rcnn.pipeline.data.records import load_records
from rcnn.stages import paths

IMAGES = 400


def main() -> None:
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], clone], check=True)
        subprocess.run(["make", "setup"], cwd=clone, check=True, capture_output=True)
        start = time.perf_counter()
        subprocess.run(["make"], cwd=clone, check=True)
        made = time.perf_counter() - start
        sizes = [(record.width, record.height) for record in load_records(clone / paths.IMAGES)]
    print(f"make: {made:.1f} s")
    for precision, seconds in bare_seconds(sizes, IMAGES).items():
        print(f"bare backbone, {precision}: {seconds:.0f} s; ratio {made / seconds:.2f}")


if __name__ == "__main__":
    main()
