"""Each paper's method, from end to end, on a small network."""

import json
from pathlib import Path

import pytest

from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.settings import Settings
from rcnn.project import forecasting, graph
from rcnn.project.params import read_changes
from rcnn.stages import paths
from tests.project.projects import DATA, image_file, names_in, rcnn, run_stages

LAPTOP = Path(__file__).parents[2] / "experiments" / "laptop.yaml"
SMALL = [
    *("proposals.max_boxes=40", "maps.warp_size=48", "maps.bins=2", "maps.scales=[96]"),
    *("finetune.steps=12", "finetune.images=2", "finetune.regions=16", "features.rpn_boxes=40"),
    *("finetune.rpn.sizes=[16, 32]", "detect.min_score=0.001"),
]


def train(project, method, *settings):
    settings = [f"-S{method}.{setting}" for setting in (*SMALL, *settings)]
    done = rcnn("init", "--project", project, "--params", LAPTOP, f"-Smethod={method}", *settings)
    assert done.exit_code == 0, done.output
    run_stages(project, list(graph.STAGES)[1:])
    return json.loads((project / paths.METRICS).read_text())


def predicted_metrics(project, *options):
    images = [image_file(project, name) for name in names_in(project, "test")]
    output = project / "found.json"
    done = rcnn("predict", project, *images, "-o", output, "--threshold", 0, *options)
    assert done.exit_code == 0, done.output
    return json.loads(rcnn("score", project / DATA, output, "--split", "test", "--json").stdout)


@pytest.mark.parametrize(
    ("method", "settings", "learned"),
    [
        ("rcnn", [], {"classifier", "regressors"}),
        ("rcnn", ["finetune.tuned=none", "features.layer=pool5"], {"classifier", "regressors"}),
        ("sppnet", ["maps.scales=[64, 96]"], {"classifier", "regressors"}),
        ("sppnet", ["detect.classifier=softmax", "detect.regressor=none"], set()),
        ("fast_rcnn", ["features.svd=[64, 32]"], {"network.fc7.1.weight"}),
        ("faster_rcnn", [], {"network.rpn.hidden.weight"}),
    ],
)
def test_a_method_trains_and_its_model_predicts_the_same(project, method, settings, learned):
    metrics = train(project, method, *settings)
    assert metrics["method"] == method
    assert metrics["mAP50"] > 0
    optional = {"classifier", "regressors", "network.fc7.1.weight", "network.rpn.hidden.weight"}
    assert set(Model.load(project / paths.MODEL).arrays) & optional == learned
    assert bool(unpack((project / paths.SVMS).read_bytes())) == (not method.startswith("fast"))
    assert bool(list((project / paths.MAPS).glob("*.h5"))) == (method == "sppnet")
    assert predicted_metrics(project)["mAP50"] == pytest.approx(metrics["mAP50"], abs=2e-3)


def test_a_file_of_the_same_proposals_gives_the_same_result(project):
    expected, boxes = train(project, "fast_rcnn"), project / "boxes.json"
    rcnn("propose", project / DATA, "--output", boxes)
    assert (
        train(project, "fast_rcnn", "proposals.source=file", f"proposals.file={boxes}") == expected
    )
    assert "boxes.json" in graph.read_graph(project)["proposals"]["deps"]
    assert "--proposals" in rcnn("predict", project, project / DATA).output
    found = predicted_metrics(project, "--proposals", boxes)
    assert found["mAP50"] == pytest.approx(expected["mAP50"], abs=2e-3)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sppnet.finetune.tuned=all", "sppnet.maps.cache must be false"),
        ("rcnn.maps.bins=3", "rcnn.maps.bins must be auto or 7"),
        ("rcnn.proposals.source=none", "no RPN"),
        ("rcnn.proposals.source=file", "rcnn.proposals.file must be set"),
        ("rcnn.detect.regressor=network", "box_loss"),
        ("fast_rcnn.detect.classifier=svm", "fast_rcnn.features.layer must name a layer"),
        ("fast_rcnn.maps.scales=600", "a list in [brackets], each a whole number from 32"),
    ],
)
def test_choices_that_cannot_go_together_are_refused(project, setting, message):
    done = rcnn("init", "--project", project, f"-Smethod={setting.split('.')[0]}", f"-S{setting}")
    assert done.exit_code == 1
    assert message in done.output


def test_the_laptop_settings_change_only_what_costs_time():
    costs = {"backbone", "warp_size", "context", "scales", "max_side", "bins", "levels", "fc_width"}
    costs |= {"sizes", "max_boxes", "boxes", "rpn_boxes", "steps", "images", "regions"}
    assert {key.split(".")[-1] for key in read_changes(LAPTOP, [])} <= costs


def test_a_run_of_hours_says_so_before_its_first_heavy_stage(project, monkeypatch, capsys):
    monkeypatch.setattr("rcnn.pipeline.papers.forecast.cpu_speed", lambda: 1e11)
    monkeypatch.chdir(project)
    forecasting.warn_of_hours("proposals", Settings(method="fast_rcnn"))
    # 80,000 images shown, 3 passes each, of 300 billion operations and 15 for the regions.
    assert "roughly 200 hours" in capsys.readouterr().out
    forecasting.warn_of_hours("features", Settings(method="fast_rcnn"))
    assert not capsys.readouterr().out
