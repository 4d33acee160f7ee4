"""What every part is given: the command's options, and the work that parts share."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.examples import Example, Splits, all_examples, copied, examples_of, write_dataset
from benchmarks.keeping import code_fingerprint, kept
from benchmarks.projects import Cold
from benchmarks.running import Run
from rcnn.pipeline.data.dataset import Dataset
from rcnn.pipeline.data.sample import write_sample
from rcnn.pipeline.fingerprint import digest, file_digest
from rcnn.pipeline.parallel import core_count
from rcnn.pipeline.settings import Settings
from rcnn.project.params import apply_changes, read_changes
from rcnn.stages.dataset import load

ROOT = Path(__file__).resolve().parents[1]
LAPTOP = ROOT / "experiments" / "laptop.yaml"
WRITTEN = "data.train=train", "data.test=test", "data.format=csv"  # fits what `write_dataset` makes


class Skipped(Exception):
    """A part cannot run on this machine or data; the message says why."""


@dataclass(frozen=True)
class Bench:
    """The fields are the command's options, which `python -m benchmarks --help` explains."""

    data: Path
    assignments: tuple[str, ...]
    work: Path
    sizes: tuple[int, ...]
    photo_sizes: tuple[int, ...]
    qualities: tuple[str, ...]
    methods: tuple[str, ...]
    images: int | None
    repeats: int | None
    seed: int
    peer_budget: float
    peer_seconds: float | None
    peer_points: int
    yolo_weights: Path | None
    search_mode: str
    draw: bool
    kills: int
    disk: Path | None

    def changes(self, *more: str) -> list[str]:
        """The laptop's settings for the papers' methods, then the command's, then `more`."""
        laptop = [f"{key}={value}" for key, value in read_changes(LAPTOP, []).items()]
        return [*laptop, *self.assignments, *more]

    def settings(self, *more: str) -> Settings:
        return apply_changes(self.work / "no project", read_changes(None, self.changes(*more)))[1]

    @cached_property
    def dataset(self) -> Dataset:
        """The two splits of DATA that the settings name."""
        return load(self.data, self.settings())

    @cached_property
    def splits(self) -> dict[str, list[Example]]:
        parts = {"train": self.dataset.train, "test": self.dataset.test}
        return {title: examples_of(split, self.dataset.root) for title, split in parts.items()}

    @cached_property
    def everything(self) -> list[Example]:
        """The images of all of DATA's splits, shuffled."""
        return all_examples(self.data, self.settings())

    def test_examples(self, usual: int) -> list[Example]:
        """The first of the test split: `usual` many, unless --images says otherwise."""
        return self.splits["test"][: self.images or usual]

    def cold(self, *more: str, written: Path | None = None) -> Cold:
        """The one cold run with these further settings, on DATA or on a data set made from it."""
        data, more = (written, (*more, *WRITTEN)) if written else (self.data, more)
        settings = self.settings(*more)
        title = settings.quality if settings.method == "frugal_rcnn" else settings.method
        name = f"{data.name}-{title}-{digest(str(data), settings.model_dump(mode='json'))[:8]}"
        project, dataset = self.work / "projects" / name, load(data, settings)

        def train() -> dict[str, object]:
            print(f"Training {name}", file=sys.stderr, flush=True)
            self._warm_up(settings)
            run = Run(project, data, self.changes(*more)).wait()
            print(f"Trained {name} in {run.seconds:.0f} s", file=sys.stderr, flush=True)
            return {"seconds": run.seconds, "durations": run.durations(), "peaks": run.peaks}

        key = digest(code_fingerprint(), data_digest(dataset), core_count())
        return Cold(project, **kept(project, key, train))

    def _warm_up(self, settings: Settings) -> None:
        """What happens once on a machine is not timed: the download, and Numba's compilation."""
        from rcnn.pipeline.networks.weights import find_weights

        find_weights(settings.backbone, settings.chosen.maps.weights)

        def compile_kernels() -> None:
            write_sample(folder / "data", train=4, test=2)
            tiny = "frugal_rcnn.maps.patches=16", "frugal_rcnn.finetune.steps=1"
            Run(folder / "project", folder / "data", tiny).wait()

        kept(
            folder := self.work / "warm-up", digest(code_fingerprint(), str(ROOT)), compile_kernels
        )

    def made(self, title: str, ingredients: object, make: Callable[[Path], object]) -> Path:
        """A folder of images that `make` fills, once for these ingredients."""
        folder = self.work / "data" / f"{self.data.name}-{title}-{digest(str(self.data))[:4]}"
        kept(folder, digest(ingredients), lambda: make(folder))
        return folder

    def written(
        self, title: str, splits: Splits, write: Callable[[Example, Path], Example] = copied
    ) -> Path:
        """The folder of `write_dataset`, written once."""
        code = file_digest(Path(write.__code__.co_filename))
        contents = {name: examples_digest(examples) for name, examples in splits.items()}
        return self.made(title, [code, contents], lambda to: write_dataset(to, splits, write))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.work) as folder:
            yield Path(folder)


def examples_digest(examples: Sequence[Example]) -> str:
    return digest(
        [(example.name, file_digest(example.file), example.labels) for example in examples]
    )


def data_digest(dataset: Dataset) -> str:
    splits = (examples_of(split, dataset.root) for split in (dataset.train, dataset.test))
    return digest([examples_digest(examples) for examples in splits])
