"""How many of the report's first suspects are labels that were made wrong on purpose?

    python -m benchmarks.suspects VOC_FOLDER [--train mini_train] [--test mini_val] [--seed 0]

Copies the labels, gives a twentieth of the training split's another class at random, trains on
the copy, and reads `results/suspects.csv`. The data itself is left as it is.
"""

import argparse
import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

SHARE = 0.05
FIRST = 50

Label = tuple[str, int, int]  # an image's stem, and the right and bottom edges of a box in it


def plant(data: Path, copy: Path, split: str, seed: int) -> set[Label]:
    """Make a data set at `copy` with SHARE of the split's labels, difficult or not, made wrong."""
    (copy / "Annotations").mkdir(parents=True)
    (copy / "JPEGImages").symlink_to((data / "JPEGImages").resolve())
    (copy / "ImageSets").symlink_to((data / "ImageSets").resolve())
    for file in (data / "Annotations").glob("*.xml"):
        shutil.copyfile(file, copy / "Annotations" / file.name)
    stems = (data / "ImageSets" / "Main" / f"{split}.txt").read_text().split()
    trees = {stem: ElementTree.parse(copy / "Annotations" / f"{stem}.xml") for stem in stems}
    labels = [(stem, element) for stem, tree in trees.items() for element in tree.findall("object")]
    classes = sorted({element.findtext("name") for _, element in labels})
    rng, planted = np.random.default_rng(seed), set()
    for index in rng.choice(len(labels), round(SHARE * len(labels)), replace=False):
        stem, element = labels[index]
        name = element.find("name")
        name.text = str(rng.choice([other for other in classes if other != name.text]))
        trees[stem].write(copy / "Annotations" / f"{stem}.xml")
        planted.add(_label(stem, element.findtext("bndbox/xmax"), element.findtext("bndbox/ymax")))
    return planted


def hits(suspects: Path, planted: set[Label]) -> list[bool]:
    """For each row of the list, whatever its kind, whether it names a planted label."""
    with suspects.open(encoding="utf-8-sig", newline="") as file:
        return [
            row["kind"] == "wrong"
            and _label(Path(row["image"]).stem, row["x2"], row["y2"]) in planted
            for row in csv.DictReader(file)
        ]


def _label(stem: str, right: str, bottom: str) -> Label:
    return stem, round(float(right)), round(float(bottom))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--train", default="mini_train")
    parser.add_argument("--test", default="mini_val")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the copy and project in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        planted = plant(options.data, folder / "data", options.train, options.seed)
        command = [sys.executable, "-m", "rcnn", "train", folder / "data"]
        command += ["--project", folder / "project"]
        command += [f"-Sdata.train={options.train}", f"-Sdata.test={options.test}"]
        subprocess.run(command, check=True)
        found = hits(folder / "project" / "results" / "suspects.csv", planted)
    print(f"\nPlanted {len(planted)} wrong labels; {sum(found)} are among {len(found)} suspects.")
    for count in (FIRST, 2 * FIRST):
        print(f"Planted among the first {count}: {sum(found[:count]) / count:.0%}")


if __name__ == "__main__":
    main()
