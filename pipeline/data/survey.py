"""All of a data set's splits, and what training would make of them: `rcnn check`'s report."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rcnn.pipeline.data.checks import Checked
from rcnn.pipeline.data.classes import to_split
from rcnn.pipeline.data.coco_export import to_coco
from rcnn.pipeline.data.dataset import Dataset, all_images, assemble, box_counts
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.layout import UNNAMED
from rcnn.pipeline.data.problems import FileError, Problem, describe, plural, printable
from rcnn.pipeline.data.reading import Reading
from rcnn.pipeline.data.splits import TEST_SHARE
from rcnn.pipeline.errors import InputError

SIZES = {"small": 0, "medium": 32, "large": 96}  # COCO's: the root of the area, in pixels
EXAMPLES = 20


@dataclass(frozen=True)
class Survey:
    dataset: Dataset  # what training would use
    images: dict[str, Checked]  # of all splits
    labels: Split  # of all splits
    splits: dict[str, int]  # images in each

    def as_json(self) -> dict[str, Any]:
        counts = box_counts(self.labels).tolist()
        used = {"train": self.dataset.train, "test": self.dataset.test}
        return {
            "format": self.dataset.format,
            "images": len(self.images),
            "boxes": sum(counts),
            "difficult": sum(counts) - int(box_counts(self.labels, difficult=False).sum()),
            "classes": dict(zip(self.labels.classes, counts, strict=True)),
            "splits": self.splits,
            "used": {
                key: {"splits": getattr(self.dataset.choice, key), "images": len(split.objects)}
                for key, split in used.items()
            },
            "box_sizes": self._box_sizes(),
            "problems": list(map(asdict, self.dataset.problems)),
        }

    def describe(self) -> str:
        facts = replace(self, dataset=replace(self.dataset, problems=[])).as_json()
        boxes = plural(facts["boxes"], "box")
        lines = [
            f"Format: {facts['format']}",
            f"Read: {plural(facts['images'], 'image')}, {boxes} ({facts['difficult']:,} difficult)",
            "Splits: " + ", ".join(f"{name} {count:,}" for name, count in self.splits.items()),
            *self.dataset.describe_splits(),
        ]
        if sizes := facts["box_sizes"]:
            sides = "{shortest_side:g} to {longest_side:g} pixels, median {median_side:g}"
            bands = "{small:,} small (under 32), {medium:,} medium, {large:,} large (96 and over)"
            width = max(map(len, facts["classes"]))
            lines += [f"Box sides: {sides}; {bands}".format(**sizes), "", "Boxes per class"]
            lines += [f"  {name:<{width}} {count:>9,}" for name, count in facts["classes"].items()]
        lines += ["", *(describe(self.dataset.problems, EXAMPLES) or ["No problems."])]
        return printable("\n".join(lines))

    def _box_sizes(self) -> dict[str, float]:
        boxes = np.concatenate([np.zeros((0, 4)), *(i.boxes for i in self.images.values())])
        if not len(boxes):
            return {}
        sides = boxes[:, 2:] - boxes[:, :2]
        bands, _ = np.histogram(np.sqrt(sides.prod(axis=1)), [*SIZES.values(), np.inf])
        quantiles = np.quantile(sides, [0, 0.5, 1]).round(1).tolist()
        return dict(
            zip(
                ["shortest_side", "median_side", "longest_side", *SIZES],
                quantiles + bands.tolist(),
                strict=True,
            )
        )


def survey(reading: Reading, train: str, test: str) -> Survey:
    """Read every split. An error in one that training leaves alone is only a warning."""
    dataset = assemble(reading, train, test, TEST_SHARE, 0)
    problems = reading.report.problems
    known = len(problems)
    images = all_images(reading)
    problems[known:] = map(_outside_training, problems[known:])
    reading.report_unlabelled()
    splits = {name: len(reading.images([name])) for name in reading.splits}
    if list(splits) == [UNNAMED]:
        splits = {"train": len(dataset.train.objects), "test": len(dataset.test.objects)}
    return Survey(dataset, images, to_split(images), splits)


def refusal(error: InputError) -> dict[str, Any]:
    """The JSON report for a data set that could not be read at all."""
    where = (error.file, error.place, error.reason) if isinstance(error, FileError) else None
    problem = Problem("error", "unreadable data set", *where or ("", "", str(error)))
    empty: dict[str, Any] = {"format": None, "images": 0, "boxes": 0, "classes": {}, "splits": {}}
    return {**empty, "problems": [asdict(problem)]}


def export(images: dict[str, Checked]) -> dict[str, Any]:
    """The images as one COCO file, with the ids that COCO input had, where its splits agree."""
    sizes = {name: (int(i.pixels.width), int(i.pixels.height)) for name, i in images.items()}
    content = to_coco(to_split(images), sizes)
    sheets = [image.sheet for image in images.values()]
    lists = dict.fromkeys(sheet.declared for sheet in sheets if sheet.id and sheet.declared)
    ids = {name: id_ for found in reversed(lists) for id_, name in found.names.items()}
    for key, field, original in (
        ("images", "image_id", [sheet.id for sheet in sheets]),
        ("categories", "category_id", [ids.get(c["name"], "") for c in content["categories"]]),
    ):
        if len(set(original)) == len(original) and all(map(str.isdecimal, original)):
            for entry, id_ in zip(content[key], original, strict=True):
                entry["id"] = int(id_)
            for annotation in content["annotations"]:
                annotation[field] = int(original[annotation[field] - 1])
    return content


def _outside_training(problem: Problem) -> Problem:
    if problem.level != "error":
        return problem
    return replace(problem, level="warning", kind=f"{problem.kind}, in a split not in use")
