"""`rcnn compare` on real git and DVC. Made-up detections stand in for the stages that learn."""

import json
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from dvc.repo import Repo

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.sample import write_sample
from rcnn.pipeline.detection.saving import save_detections
from rcnn.pipeline.evaluation.metrics import evaluate
from rcnn.pipeline.files import read_json, write_json
from rcnn.project import documents, graph, params
from rcnn.stages import dataset, paths
from tests.evaluation.scenes import perfect
from tests.project.projects import DATA, edit_label, names_in, rcnn, split_list, tool

C = "frugal_rcnn.svm.C"


def edit(project, changes):
    documents.save(project / params.FILE, params.apply_changes(project, changes)[0])


def record(project, every=1):
    """Have DVC record a run that finds the objects of every so many images."""
    with chdir(project):
        dataset.run(params.read_settings(Path()))
        truth = Split.load(paths.TEST_LABELS)
        right = perfect(truth) | perfect(Split.load(paths.CALIBRATION_LABELS))
        found = {name: d[: 0 if i % every else None] for i, (name, d) in enumerate(right.items())}
        save_detections(paths.DETECTIONS, list(found), found.values(), truth.classes)
        write_json(paths.METRICS, evaluate(truth, found, {}))
        files = [paths.RESULTS / name for name in graph.PLOTS]
        for name, stage in graph.STAGES.items():
            files += [*stage.needs, *stage.outs, paths.receipt(name)]
        for file in files:
            if file.suffix and not file.exists():
                write_json(file, "a stand-in")
        with Repo() as repo:
            repo.commit(force=True)


def commit(project, tag):
    tool(project, "git", "add", "--all")
    tool(project, "git", "commit", "--quiet", "--message", tag)
    tool(project, "git", "tag", tag)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The tags `empty`, `weak` and `strong`, and the experiment `trial`, which equals `strong`."""
    project = tmp_path_factory.mktemp("history") / "project"
    write_sample(project / DATA, train=20, test=24)
    assert rcnn("init", project / DATA, "--project", project).exit_code == 0
    stages = graph.read_graph(project)
    stages["dataset"]["deps"] = ["${data.path}"]  # listing every source file slows DVC down
    documents.save(project / graph.FILE, {"stages": stages})
    for key in ("user.name", "user.email"):
        tool(project, "git", "config", key, "a@example.com")
    commit(project, "empty")
    record(project, every=3)
    commit(project, "weak")
    edit(project, {C: 0.5, "sppnet.svm.C": 0.5, "store": "cache/other"})
    record(project)
    with chdir(project), Repo() as repo:
        repo.experiments.save(name="trial")
    commit(project, "strong")
    return project


@pytest.fixture
def project(history, tmp_path, monkeypatch):
    copy = shutil.copytree(history, tmp_path / "project")
    monkeypatch.chdir(copy)
    return copy


def compared(*arguments):
    done = rcnn("compare", *arguments, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def said(*arguments, status=0):
    done = rcnn("compare", *arguments)
    assert done.exit_code == status, done.output
    return " ".join(done.output.split())


def test_commits_are_compared_with_no_write_and_no_torch(history, tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in history.rglob("*")}

    before = state()
    command = ["-X", "importtime", "-m", "rcnn", "compare", "weak", "HEAD", "--project", history]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert state() == before
    assert "torch" not in done.stderr
    assert f"Settings:\n  {C}  0.004 -> 0.5\nData: the same\n" in done.stdout
    assert done.stdout.endswith(
        "better than A in mAP50, by more than the noise of 24 test images.\n"
    )


def test_every_kind_of_name_gives_the_stored_figures(project, history, monkeypatch):
    stored = json.loads(tool(project, "git", "show", f"weak:{paths.METRICS.as_posix()}"))
    monkeypatch.chdir(project / "results")
    for names in (["HEAD~1", "trial"], [":/weak"], ["weak", history]):
        result = compared(*names)
        assert result["settings"] == {C: {"a": 0.004, "b": 0.5}}
        assert {key: change["a"] for key, change in result["metrics"].items()} == {
            key: value for key, value in stored.items() if key != "classes"
        }
        assert (result["metrics"]["AP"]["b"], result["images"], result["notes"]) == (1, 24, [])


def test_settings_that_were_not_run_are_named_and_not_shown(project):
    edit(project, {C: 7.0})
    result = compared("HEAD")
    assert (result["settings"], result["metrics"]["mAP50"]["verdict"]) == ({}, "same")
    assert f"edited after the last run ({C})" in result["notes"][0]


def test_a_new_method_brings_its_own_block_and_new_code_is_named(project):
    edit(project, {"method": "sppnet"})
    documents.save(project / graph.STAMPS, documents.load(project / graph.STAMPS) | {"svm": "new"})
    record(project)
    result = compared("weak")
    assert (list(result["settings"]), result["code"]) == (["method", C, "sppnet.svm.C"], ["svm"])


def test_other_test_data_is_cut_down_to_what_both_have(project):
    names = names_in(project, "test")
    split_list(project, "test").write_text("\n".join(names[2:]))
    edit_label(project, names[2], "name", lambda _: "zebra")
    record(project)
    result = compared("HEAD")
    assert result["data"]["test"] == {"a": 24, "b": 22, "added": 0, "removed": 2, "relabelled": 1}
    assert "zebra" not in result["classes"] and "proposal_recall" not in result["metrics"]
    text = said("HEAD")
    for words in ("22 images in both", "against B's", "only B has such a class: zebra"):
        assert words in text
    shutil.rmtree(".dvc/cache")
    assert "scored on different test images or labels" in said("HEAD")


def test_runs_with_no_test_image_in_common_are_not_tested(project):
    edit(project, {"data.train": "test", "data.test": "train"})
    record(project)
    assert "No noise test: A and B have no test image in common" in said("HEAD")


def test_a_fresh_clone_has_the_metrics_and_asks_no_remote(history, tmp_path):
    tool(tmp_path, "git", "clone", "--quiet", history, "clone")
    remote = f"[core]\nremote = r\n['remote \"r\"']\nurl = {history / '.dvc/cache'}\n"
    (local := tmp_path / "clone/.dvc/config.local").write_text(remote)
    arguments = "weak", "workspace", "--project", tmp_path / "clone"
    result = compared(*arguments)
    assert "cache lacks" in result["untested"] and result["same_data"]
    assert result["metrics"]["mAP50"]["change"] > 0 and result["metrics"]["AP"]["interval"] is None
    local.write_text(f"[cache]\ndir = {history / '.dvc/cache'}\n")
    assert compared(*arguments)["untested"] is None


def test_damaged_files(project):
    md5 = next(
        out["md5"]
        for out in documents.load(graph.RECORDS)["stages"]["detect"]["outs"]
        if out["path"] == paths.DETECTIONS.as_posix()
    )
    for file in (paths.DETECTIONS, Path(".dvc/cache/files/md5", md5[:2], md5[2:])):
        write_json(file, "damaged")
    assert "cache lacks detections.h5 of workspace" in said("weak")
    write_json(paths.METRICS, read_json(paths.METRICS) | {"AP": 0.5})
    assert "metrics.json is not the one that dvc.lock records" in said("weak")
    graph.RECORDS.write_text("<<<<<<< HEAD")
    assert "workspace has no dvc.lock" in said("weak")
    paths.METRICS.write_text("[]")
    assert "metrics.json is damaged" in said("weak", status=1)


def test_a_run_that_stopped_halfway_is_refused(project):
    edit_label(project, names_in(project, "test")[0], "xmax", lambda x: int(x) - 1)
    dataset.run(params.read_settings(project))
    with Repo() as repo:
        repo.commit("dataset", force=True)
    assert "has not finished" in said("HEAD", status=1)


def test_a_name_with_two_meanings_is_refused(project, history):
    Path("strong").mkdir()  # no project, so no rival
    Path("weak").symlink_to(history)
    assert "./weak for the folder, or" in said("weak", "strong", status=1)
    assert compared("./weak", "strong")["a"]["commit"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trail"], "Did you mean trial?"),
        (["HEAD~9"], "nor a git revision"),
        (["weak..strong"], "nor a git revision"),
        (["--", "--all"], "It has: workspace"),
        ([""], "nor a git revision"),
        (["empty"], "empty has no results"),
        (["results"], "not a project's folder"),
        (["HEAD", "--project", "nowhere"], "nowhere is no project"),
    ],
)
def test_names_that_lead_to_no_run(history, monkeypatch, arguments, message):
    monkeypatch.chdir(history)
    assert message in said(*arguments, status=1)


def test_no_project_and_an_untrained_one(history, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "name one with --project" in said("HEAD", status=1)
    rcnn("init", history / DATA, "--project", "new")
    assert "run `rcnn train` there first" in said("new", history, status=1)
    assert "no commits yet" in said("HEAD", "--project", "new", status=1)
