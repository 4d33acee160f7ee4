"""Runs that are killed, that run out of disk, or whose inputs change under them."""

import resource
import shutil
import signal
import subprocess
import sys

import pytest

from benchmarks.faults import disturbed
from benchmarks.running import Run, outputs
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.project import graph
from rcnn.project.preparing import claimed
from rcnn.stages import bbox, dataset
from tests.project.projects import (
    DATA,
    TINY,
    edit_label,
    image_file,
    names_in,
    rcnn,
    run_stages,
    tool,
)


def test_killed_runs_end_with_the_same_bytes(trained, tmp_path):
    reference, run = trained
    project = tmp_path / "project"
    shutil.copytree(reference / DATA, project / DATA)
    moments = [(name, 0.6 * run.durations()[name]) for name in ("maps", "finetune", "svm")]
    ways = iter([signal.SIGKILL, signal.SIGINT, signal.SIGKILL])
    found, hit = disturbed(project, project / DATA, TINY, moments, lambda r: r.stop(next(ways)))
    assert found == outputs(reference)
    assert any(run.process.returncode for run in hit)


@pytest.mark.parametrize("stage", ["proposals", "features"])
def test_a_write_that_fails_gives_a_message_and_no_result(project, stage):
    before = outputs(project)
    shutil.rmtree(project / "cache" / stage)
    done = subprocess.run(
        [sys.executable, "-m", "rcnn", "stage", stage],
        cwd=project,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "too large" in done.stderr
    assert not list((project / "cache" / stage).glob("*.h5"))
    run_stages(project, [stage])
    assert outputs(project) == before


def test_renamed_images_and_a_shared_store_cost_no_network_pass(project, tmp_path, monkeypatch):
    before = outputs(project)["results/model.safetensors"]
    monkeypatch.setenv("RCNN_STORE", str(project / "cache" / "store"))
    monkeypatch.setattr(Backbone, "forward", None)
    monkeypatch.setattr("rcnn.pipeline.proposals.fractions.selective_search", None)
    monkeypatch.setattr("rcnn.pipeline.learning.finetune.Trainer", None)
    name = names_in(project, "train")[0]
    for file in (project / DATA).rglob("*"):
        if file.suffix in (".txt", ".xml"):
            file.write_text(file.read_text().replace(name, "renamed"))
        file.rename(file.with_name(file.name.replace(name, "renamed")))
    other = tmp_path / "other"
    rcnn("init", project / DATA, "--project", other, *(f"-S{setting}" for setting in TINY))
    run_stages(other)
    assert outputs(other)["results/model.safetensors"] == before
    assert not (other / "cache" / "store").exists()


def test_the_store_can_be_shown_damaged_and_pruned(project):
    before, shown = outputs(project), rcnn("store", "--project", project).output
    assert [line.split()[:2] for line in shown.splitlines()[1:]].count(["maps", "14"]) == 1
    for file in sorted((project / "cache" / "store").rglob("*.entry"))[::5]:
        file.write_bytes(file.read_bytes()[::-1])
    run_stages(project, ["proposals", "maps"])
    assert outputs(project) == before
    assert "maps" not in rcnn("store", "--project", project, "--prune", 0).output.split()


@pytest.mark.parametrize("length", [0, 300])
def test_dvcs_own_half_written_files_cost_no_work(project, length):
    before, records = outputs(project), (project / "dvc.lock").read_bytes()
    (project / "dvc.lock").write_bytes(records[:length])
    (project / ".dvc" / "tmp" / "rwlock").write_text('{"read": {')
    assert not Run(project).wait().stages
    assert outputs(project) == before


def while_running(monkeypatch, module, edit):
    run = module.run
    monkeypatch.setattr(module, "run", lambda settings: (run(settings), edit())[0])


def test_a_stage_fails_if_its_own_settings_change_meanwhile(project, monkeypatch):
    params = project / "params.yaml"
    for old, new in ("nms_iou: 0.45", "nms_iou: 0.4"), ("min_iou: 0.6", "min_iou: 0.7"):
        with monkeypatch.context() as patch:
            text = params.read_text().replace(old, new)
            while_running(patch, bbox, lambda text=text: params.write_text(text))
            if new.startswith("nms"):
                run_stages(project, ["bbox"])
            else:
                with pytest.raises(InputError, match=r"frugal_rcnn\.bbox changed while"):
                    run_stages(project, ["bbox"])


def test_a_stage_fails_if_a_label_changes_meanwhile(project, monkeypatch):
    name = names_in(project, "train")[0]
    while_running(monkeypatch, dataset, lambda: edit_label(project, name, "name", str.upper))
    with pytest.raises(InputError, match=f"{name}.xml changed while the dataset stage ran"):
        run_stages(project, ["dataset"])


def test_a_stage_fails_if_its_code_changes_meanwhile(project, tmp_path, monkeypatch):
    source = tmp_path / "ridge.py"
    source.touch()
    monkeypatch.setattr("rcnn.project.runner.source_files", lambda *_: {"ridge": source})
    while_running(monkeypatch, bbox, lambda: source.write_text("# edited"))
    with pytest.raises(InputError, match=r"ridge\.py changed while"):
        run_stages(project, ["bbox"])


def test_an_image_that_changes_after_the_check_is_not_stored_under_its_old_hash(project):
    shutil.rmtree(project / "cache" / "store")
    with image_file(project, names_in(project, "test")[0]).open("ab") as file:
        file.write(b"\0")
    with pytest.raises(InputError, match="has changed since"):
        run_stages(project, ["proposals"])


def test_after_an_upgrade_dvc_has_a_stage_to_run_and_it_names_the_cure(project, monkeypatch):
    listed = graph.read_graph(project)["dataset"]["deps"]
    assert any(dep.endswith("pipeline/learning/svm.py") for dep in listed)
    stamp = graph.stamp
    monkeypatch.setattr(graph, "stamp", lambda name: "new" if name == "svm" else stamp(name))
    with pytest.raises(InputError, match="run `rcnn train`"):
        run_stages(project, ["dataset"])
    rcnn("init", "--project", project)
    run_stages(project, ["dataset", "svm"])


def test_an_edit_that_dvc_recorded_against_an_old_result_is_found(project):
    for file in "params.yaml", "dvc.lock":  # what an edit just after the stage's exit leaves
        text = (project / file).read_text()
        (project / file).write_text(text.replace("min_iou: 0.6", "min_iou: 0.7", 1))
    with pytest.raises(InputError, match="dvc repro --force --single-item bbox"):
        run_stages(project, ["evaluate"])
    tool(project, "dvc", "repro", "--force", "--single-item", "bbox")
    run_stages(project, ["evaluate"])


def test_a_second_run_is_refused_before_it_changes_the_settings(project):
    before = (project / "params.yaml").read_text()
    with claimed(project):
        second = Run(project, settings=["quality=fast"]).wait(check=False)
    assert "Another run is using" in second.output
    assert (project / "params.yaml").read_text() == before


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUDA out of memory. Tried to")])
def test_running_out_of_memory_names_the_settings_to_lower(project, monkeypatch, error):
    def fail(_):
        raise error

    monkeypatch.setattr(bbox, "run", fail)
    monkeypatch.chdir(project)
    assert "maps.patches" in rcnn("stage", "bbox").output
