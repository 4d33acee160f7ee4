"""A cold `rcnn train`: accuracy, time against the bare backbone, and memory by stage.

    python -m benchmarks.training DATA [-S KEY=VALUE]... [--edits]

With --edits, the data (a VOC tree with split lists) is copied and then edited, and each rerun is
timed against the cold run. The 20 images added come from --spare, a split not otherwise used.
"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from benchmarks.backbone import bare_seconds
from benchmarks.running import Run
from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.deciding import blend, head_classifier
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.files import read_json
from rcnn.pipeline.tables import Table
from rcnn.project.params import read_settings
from rcnn.stages import paths

FIGURES = ["mAP50", "mAP50_voc07", "AP", "AP75"]


def report_accuracy(project: Path) -> None:
    """The pipeline's metrics, and those of the head alone and the SVMs alone on its regions."""
    model, truth = Model.load(project / paths.MODEL), Split.load(project / paths.TEST_LABELS)
    features = Table(project / paths.TEST_FEATURES)
    records = [r for r in load_records(project / paths.IMAGES) if r.name in truth.objects]
    whole, head = model.decider(), head_classifier(model.arrays)
    svms = blend(unpack((project / paths.SVMS).read_bytes())["weights"], head, 0)
    rows = {"pipeline": read_json(project / paths.METRICS)}
    for name, decide in {
        "head alone": replace(whole, classifier=head, regressors=np.zeros_like(whole.regressors)),
        "SVM and ridge alone": replace(whole, classifier=svms),
    }.items():
        found = {r.name: decide(features[r.sha256], r.width, r.height) for r in records}
        rows[name] = evaluate(truth, found)
    print(f"{'':20}", *(f"{figure:>12}" for figure in FIGURES))
    for name, metrics in rows.items():
        print(f"{name:20}", *(f"{100 * metrics[figure]:12.1f}" for figure in FIGURES))


def report_cost(project: Path, cold: Run) -> None:
    for name, seconds in cold.durations().items():
        print(f"{name:10} {seconds:7.1f} s {cold.peaks.get(name, 0) / 2**20:7.0f} MiB")
    sizes = [(record.width, record.height) for record in load_records(project / paths.IMAGES)]
    resolution = Model.load(project / paths.MODEL).description.backbone.resolution
    print(f"cold run   {cold.seconds:7.1f} s on {len(sizes)} images")
    for precision, seconds in bare_seconds(sizes, len(sizes), resolution).items():
        print(f"bare backbone, {precision}: {seconds:.0f} s; ratio {cold.seconds / seconds:.2f}")


def report_edits(project: Path, data: Path, spare: str, cold: Run) -> None:
    def rerun(title: str, *settings: str) -> None:
        run = Run(project, settings=settings).wait()
        share = f"{run.seconds:6.1f} s {run.seconds / cold.seconds:6.1%}"
        print(f"{title:20} {share}  {' '.join(run.stages) or 'no stage'}", flush=True)

    settings, lists = read_settings(project), data / "ImageSets" / "Main"
    method = settings.frugal_rcnn
    rerun("nothing")
    rerun("SVM setting", f"frugal_rcnn.svm.C={method.svm.C * 2}")
    rerun("changed back", f"frugal_rcnn.svm.C={method.svm.C}")
    rerun("ridge setting", f"frugal_rcnn.bbox.ridge={method.bbox.ridge * 2}")
    rerun("NMS setting", "frugal_rcnn.detect.nms_iou=0.4")
    listed = lists / f"{settings.data.train}.txt"
    names = listed.read_text().split()
    tree = ElementTree.parse(file := data / "Annotations" / f"{names[0]}.xml")
    tree.find("object/name").text = "a new class"
    tree.write(file)
    rerun("label, new class")
    added = [name for name in (lists / f"{spare}.txt").read_text().split() if name not in names]
    listed.write_text("\n".join(names + added[:20]))
    rerun("20 images added")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-S", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--edits", action="store_true")
    parser.add_argument("--spare", default="train")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        project, data = Path(work, "project"), options.data.resolve()
        if options.edits:
            data = shutil.copytree(data, Path(work, "data"), copy_function=shutil.copyfile)
        cold = Run(project, data, options.settings).wait()
        report_accuracy(project)
        report_cost(project, cold)
        if options.edits:
            report_edits(project, data, options.spare, cold)


if __name__ == "__main__":
    main()
