"""Whether the pipeline, the command line, Python and onnxruntime agree on the test images.

All four run in float32 and with the RPN's regions alone, as an export does.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from benchmarks.bench import Bench
from benchmarks.commands import rcnn
from benchmarks.tables import Cell, Table
from rcnn.commands.export import read_cache
from rcnn.detector import Detector, project_weights
from rcnn.pipeline.data.records import data_folder, read_record
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detections import Detections
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.exporting.leaving_out import as_exported, left_out, map50
from rcnn.pipeline.files import read_json
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.parallel import core_count
from rcnn.project import documents, params
from rcnn.stages import paths


def open_session(file: Path | bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])


class Exported:
    """An exported file, called as a `Detector` is."""

    def __init__(self, file: Path, threads: int = 1) -> None:
        self.session = open_session(file, threads)
        self.classes = json.loads(self.session.get_modelmeta().custom_metadata_map["classes"])

    def __call__(self, image: np.ndarray, threshold: ArrayLike | None = None) -> Detections:
        given = {} if threshold is None else {"threshold": np.array(threshold, np.float32)}
        boxes, scores, labels = self.session.run(None, {"image": image} | given)
        return Detections(boxes, scores, np.array(self.classes)[labels])


def compare(project: Path, folder: Path) -> Iterator[dict[str, Cell]]:
    trained, (truth, records, cached) = Model.load(project / paths.MODEL), read_cache(project)
    model, file, found = folder / "model.safetensors", folder / "model.onnx", folder / "found.json"
    as_exported(trained).save(model)
    settings = documents.load(project / params.FILE)["data"]
    data, weights = project / settings["path"], project_weights(project / paths.MODEL)
    root, options = data_folder(data), ["--weights", weights] * bool(weights)

    figure = read_json(project / paths.METRICS)["mAP50"]
    if left_out(trained):
        figure = map50(
            as_exported(trained), truth, records, cached, choose_hardware("cpu", "float32")
        )
    yield {"Through": "The pipeline", "mAP50": f"{100 * figure:.3f}"}

    images = [root / (record.file or record.name) for record in records]
    rcnn("predict", model, *images, "-o", found, "--threshold=0", "--precision=float32", *options)
    split = [] if settings["test"] == "auto" else ["--split", settings["test"]]
    figure = json.loads(rcnn("score", data, found, "--json", *split).output)["mAP50"]
    yield {"Through": "The command line", "mAP50": f"{100 * figure:.3f}"}

    rcnn("export", model, "-o", file, *options)
    python = Detector.load(model, weights=weights, device="cpu", precision="float32")
    for name, detect in ("Python", python), ("onnxruntime", Exported(file, core_count())):
        started = time.perf_counter()
        detections = {record.name: detect(read_record(data, record), 0) for record in records}
        seconds = (time.perf_counter() - started) / len(records)
        figure = evaluate(truth, detections)["mAP50"]
        yield {"Through": name, "mAP50": f"{100 * figure:.3f}", "Seconds an image": seconds}


def run(bench: Bench) -> Iterator[Table]:
    project = bench.cold().project
    with bench.scratch() as folder:
        yield Table("Agreement", list(compare(project, folder)))
