"""Our side of the peers: their environments, their jobs, and the scores of their detections."""

import os
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.bench import ROOT, Bench, data_digest
from benchmarks.commands import measure
from benchmarks.keeping import kept, source_digest
from benchmarks.peers.harness import RESULT, Found, Job
from benchmarks.tables import Table
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.files import read_json, write_json
from rcnn.pipeline.fingerprint import digest, file_digest
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.weights import find_weights
from rcnn.pipeline.parallel import core_count

# Its own build of OpenCV goes into its environment, and no further.
ULTRALYTICS = "ultralytics-opencv-headless==8.4.190"
BRIEF_SECONDS = 30  # of training, where only the speed of prediction counts


@dataclass(frozen=True)
class Rival:
    """One of the modules of `peers`, and its pretrained weights."""

    bench: Bench
    title: str
    module: str
    weights: Path
    packages: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.bench.work / "peers" / self.module

    def python(self) -> Path:
        """That of its environment, which sees our torch but not rcnn, with its packages on top."""
        folder = self.folder / "environment"
        python, ours = folder / "bin" / "python", sysconfig.get_path("purelib")

        def make() -> None:
            venv.create(folder, symlinks=True)
            theirs = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
            Path(theirs, "shared.pth").write_text(f"{ours}\n")
            if self.packages:
                measure(python, "-m", "pip", "install", *self.packages, cwd=folder)

        kept(folder, digest(ours, self.packages), make)
        return python

    def train(self, seconds: float, points: int) -> list[dict[str, Any]]:
        """At each point, its `seconds`, its `weights`, and its `metrics` by our evaluation."""
        dataset, folder = self.bench.dataset, self._runs() / f"{seconds:.0f}s-{points}"
        files = [example.file for example in self.bench.splits["test"]]

        def race() -> list[dict[str, Any]]:
            print(f"Training {self.title} for {seconds:.0f} s", file=sys.stderr, flush=True)
            job = {"train": self._lessons(), "seconds": seconds, "points": points}
            results = self._ask(folder, self.weights, files, **job)
            for result in results:
                found = (_detections(f, dataset.train.classes) for f in result.pop("found"))
                by_name = dict(zip(dataset.test.objects, found, strict=True))
                result["metrics"] = evaluate(dataset.test, by_name)
                result["weights"] = str(folder / result["weights"])
            return results

        return kept(folder, digest(seconds, core_count()), race)

    def predict(self, files: list[Path]) -> dict[str, Any]:
        """Its `seconds` an image, and its fastest `way`, with the longest-trained weights."""
        last = [read_json(record)["value"][-1] for record in self._runs().glob("*.json")]
        last = [point for point in last if Path(point["weights"]).is_file()]
        last = last or self.train(self.bench.peer_seconds or BRIEF_SECONDS, 1)
        weights = Path(max(last, key=lambda point: point["seconds"])["weights"])
        with self.bench.scratch() as folder:
            return self._ask(folder, weights, files)

    def _runs(self) -> Path:
        code = source_digest(Path(__file__).with_name("peers")), self.packages, version("torch")
        key = digest(code, file_digest(self.weights), data_digest(self.bench.dataset))
        return self.folder / f"{self.bench.data.name}-{key[:8]}"

    def _lessons(self) -> list[dict[str, Any]]:
        """All training images, those that we set aside too, without their difficult objects."""
        dataset = self.bench.dataset
        return [
            {
                "file": str(dataset.root / record.name),
                "size": [record.width, record.height],
                "boxes": objects.boxes[~objects.difficult].tolist(),
                "labels": objects.labels[~objects.difficult].tolist(),
            }
            for record in dataset.images
            if (objects := dataset.train.objects.get(record.name)) is not None
        ]

    def _ask(self, folder: Path, weights: Path, files: list[Path], **training: Any) -> Any:
        has_bfloat16 = choose_hardware("cpu").dtype == torch.bfloat16
        classes, test = self.bench.dataset.train.classes, list(map(str, files))
        job = Job(classes, test, str(weights), core_count(), has_bfloat16, **training)
        write_json(folder / "job.json", asdict(job))
        command = [self.python(), "-m", f"benchmarks.peers.{self.module}", "job.json"]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run(command, cwd=folder, env=environment, stdout=sys.stderr, check=True)
        return read_json(folder / RESULT)


def _detections(found: Found, classes: list[str]) -> Detections:
    boxes, labels = np.array(found["boxes"], np.float32), np.array(found["labels"], int)
    return Detections(boxes.reshape(-1, 4), np.array(found["scores"]), np.array(classes)[labels])


def rivals(bench: Bench) -> list[Rival]:
    resnet = find_weights("resnet18.tv_in1k", None)
    found = [Rival(bench, "torchvision's Faster R-CNN", "resnet_fpn", resnet)]
    if file := bench.yolo_weights:
        found.append(Rival(bench, f"Ultralytics' {file.stem}", "yolo", file, (ULTRALYTICS,)))
    return found


def absent(bench: Bench) -> Iterator[Table]:
    if not bench.yolo_weights:
        note = (
            "Skipped: it needs its pretrained weights, in --yolo-weights, and is never run without."
        )
        yield Table("Ultralytics' YOLO", note=note)
