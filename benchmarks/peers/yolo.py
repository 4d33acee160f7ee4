"""Ultralytics' YOLO from pretrained weights, set up for a CPU, and kept off the network.

It has all cores, where it would leave one idle; a small image size; its images in memory; a step
for every two batches; and no validation. Its clock starts after its imports, and after a trial of
which precision is faster.
"""

import copy
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from benchmarks.peers.harness import (
    Detect,
    Found,
    Job,
    best_time,
    in_bfloat16,
    precision_name,
    serve,
)

SIDE = 416
BATCH = 8
INTEGRATIONS = "sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb"


def go_offline() -> None:
    """Call this before anything imports Ultralytics, which looks for the network at once."""
    folder = Path("settings").absolute()
    (folder / "Ultralytics").mkdir(parents=True, exist_ok=True)
    for font in "Arial.ttf", "Arial.Unicode.ttf":  # fetched even when offline, unless present
        (folder / "Ultralytics" / font).touch()
    os.environ.update(YOLO_CONFIG_DIR=str(folder), YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    os.environ["YOLO_VERBOSE"] = "false"
    os.environ.pop("ULTRALYTICS_API_KEY", None)  # with one, it uploads each run
    from ultralytics import settings

    settings.update(dict.fromkeys(INTEGRATIONS, False))


def write_data(job: Job) -> Path:
    """The training images in YOLO's layout. It insists on a `val`, which is never looked at."""
    root = Path("data").absolute()
    for split, examples in ("train", job.train), ("val", job.train[:1]):
        (root / "images" / split).mkdir(parents=True)
        (root / "labels" / split).mkdir(parents=True)
        for number, example in enumerate(examples):
            file, (width, height) = Path(example["file"]), example["size"]
            (root / "images" / split / f"{number}{file.suffix}").symlink_to(file)
            lines = (
                f"{label} {(x1 + x2) / 2 / width} {(y1 + y2) / 2 / height} "
                f"{(x2 - x1) / width} {(y2 - y1) / height}\n"
                for label, (x1, y1, x2, y2) in zip(example["labels"], example["boxes"], strict=True)
            )
            (root / "labels" / split / f"{number}.txt").write_text("".join(lines))
    names = [str(index) for index in range(len(job.classes))]
    about = {"path": str(root), "train": "images/train", "val": "images/val", "names": names}
    (root / "data.yaml").write_text(json.dumps(about))
    return root / "data.yaml"


def faster_precision(job: Job, network: torch.nn.Module) -> bool:
    """Whether a training step is faster in bfloat16."""
    network, pixels = copy.deepcopy(network).train().requires_grad_(), torch.rand(2, 3, SIDE, SIDE)

    def step(bfloat16: bool) -> None:
        with torch.autocast("cpu", torch.bfloat16, bfloat16):
            features = network.model[:10](pixels)  # the backbone
        features.float().sum().backward()

    network.to(memory_format=torch.channels_last)
    return min(job.precisions, key=lambda bfloat16: best_time(lambda: step(bfloat16)))


def use_bfloat16(network: torch.nn.Module) -> None:
    """All but the last module, which decodes the boxes."""
    for module in network.model[:-1]:
        in_bfloat16(module)


def train(job: Job) -> Iterator[tuple[float, Path]]:
    from ultralytics import YOLO
    from ultralytics.models.yolo.detect import DetectionTrainer

    network = YOLO(job.weights).model
    if not any(m.bias.any() for m in network.modules() if isinstance(m, torch.nn.BatchNorm2d)):
        raise SystemExit(f"{job.weights} has never been trained; give Ultralytics' own weights.")
    data, bfloat16, points = write_data(job), faster_precision(job, network), []

    class Trainer(DetectionTrainer):
        def validate(self) -> tuple[dict[str, float], float]:
            return {}, 0.0

        def save_model(self) -> bool:
            return False

        def final_eval(self) -> None:
            pass

    def begin(trainer: Trainer) -> None:
        torch.set_num_threads(job.cores)
        trainer.model.to(memory_format=torch.channels_last)
        if bfloat16:
            use_bfloat16(trainer.model)
        trainer.args.time = max(1e-3, job.seconds - (time.perf_counter() - start)) / 3600

    def save(trainer: Trainer) -> None:
        seconds, file = time.perf_counter() - start, Path(f"point{len(points) + 1}.pt")
        averaged = {"model": copy.deepcopy(trainer.ema.ema), "train_args": vars(trainer.args)}
        torch.save(averaged, file)
        points.append((seconds, file))
        print(
            f"{seconds:.0f} s: epoch {trainer.epoch + 1} in {precision_name(bfloat16)}", flush=True
        )

    def save_if_due(trainer: Trainer) -> None:
        point = len(points) + 1
        if point < job.points and time.perf_counter() - start >= job.due(point):
            save(trainer)

    start = time.perf_counter()
    options: dict[str, Any] = {"model": job.weights, "data": str(data), "time": job.seconds / 3600}
    options |= {"device": "cpu", "imgsz": SIDE, "batch": BATCH, "nbs": 2 * BATCH, "cache": "ram"}
    options |= {"warmup_epochs": 1, "close_mosaic": 2, "patience": 0, "amp": False}
    options |= {"val": False, "plots": False, "deterministic": False}
    trainer = Trainer(overrides=options | {"project": str(Path("runs").absolute())})
    trainer.add_callback("on_train_start", begin)
    trainer.add_callback("on_train_batch_end", save_if_due)
    trainer.train()
    save(trainer)
    yield from points


def load(job: Job, weights: Path, bfloat16: bool, min_score: float) -> Detect:
    from ultralytics import YOLO

    model = YOLO(weights)
    options = {"imgsz": SIDE, "conf": min_score, "device": "cpu", "verbose": False}
    model.predict(job.test[0], **options)  # fuses the layers, and sets the threads, only once
    network = model.predictor.model.model.to(memory_format=torch.channels_last)
    if bfloat16:
        use_bfloat16(network)

    def detect(file: str) -> Found:
        found = model.predict(file, **options)[0].boxes
        labels = found.cls.int().tolist()
        return {"boxes": found.xyxy.tolist(), "scores": found.conf.tolist(), "labels": labels}

    return detect


if __name__ == "__main__":
    go_offline()
    serve(train, load)
