"""After an edit, DVC redoes what it must, nothing more, and ends where a cold run would."""

import json
import random
import shutil
import subprocess
import sys

from PIL import Image, ImageOps

from benchmarks.running import Run, outputs
from rcnn.project import graph
from rcnn.stages import paths
from tests.project.projects import (
    DATA,
    cold_outputs,
    edit_label,
    image_file,
    names_in,
    rcnn,
    split_list,
    tool,
)


def test_a_first_run_has_all_stages_and_ends_with_the_results(trained):
    project, run = trained
    assert list(run.stages) == list(graph.STAGES)
    assert "mAP50" in run.output
    assert run.output.split()[-1] == str(project / paths.PICTURE)
    metrics = json.loads((project / paths.METRICS).read_text())
    assert metrics["method"] == "frugal_rcnn"
    assert metrics["proposal_recall"] > 0.5


def test_with_nothing_changed_nothing_runs_or_imports_torch(project):
    command = [sys.executable, "-X", "importtime", "-m", "rcnn", "train"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    assert "up to date" in done.stdout
    assert "Running stage" not in done.stdout
    assert " click\n" in done.stderr
    assert " torch\n" not in done.stderr


def test_an_svm_setting_reruns_svm_and_what_follows_and_is_restored(project):
    before = outputs(project)
    assert [*Run(project, settings=["frugal_rcnn.svm.C=1e-1"]).wait().stages] == [
        *("svm", "detect", "evaluate")
    ]
    assert outputs(project)[paths.MODEL.as_posix()] != before[paths.MODEL.as_posix()]
    assert not Run(project, settings=["frugal_rcnn.svm.C=0.004"]).wait().stages
    assert outputs(project) == before


def test_dvcs_own_commands_work(project):
    tool(project, "git", "add", ".")
    tool(project, "git", "commit", "--message", "Train")
    assert not tool(project, "git", "ls-files", DATA, "cache", paths.MODEL)
    tool(project, "dvc", "exp", "run", "-S", "frugal_rcnn.detect.max_detections=1")
    change = json.loads(tool(project, "dvc", "metrics", "diff", "--json"))
    assert change[paths.METRICS.as_posix()]["mAP50"]["diff"] < 0
    plots = json.loads(tool(project, "dvc", "plots", "diff", "--json"))["data"]
    assert sorted(plots) == sorted(f"results/{name}" for name in graph.PLOTS)


def fix_label(project, chance):
    edit_label(project, chance.choice(names_in(project, "train")), "xmax", lambda x: int(x) - 2)


def add_class(project, chance):
    edit_label(project, chance.choice(names_in(project, "train")), "name", lambda _: "comet")


def move_image(project, chance):
    train, test = names_in(project, "train"), names_in(project, "test")
    test.append(train.pop(chance.randrange(len(train))))
    for split, names in ("train", train), ("test", test):
        split_list(project, split).write_text("\n".join(names))


def repaint_image(project, chance):
    file = image_file(project, chance.choice(names_in(project, "train")))
    ImageOps.invert(Image.open(file)).save(file)


def change_setting(project, chance):
    options = ["proposals.max_boxes=9", "finetune.seed=3", "features.rpn_boxes=20", "bbox.ridge=1"]
    return [f"frugal_rcnn.{option}" for option in chance.sample(options, 2)]


def test_after_seeded_edits_the_result_equals_a_cold_runs(project, tmp_path):
    chance = random.Random(0)
    rounds = [(fix_label,), (add_class, move_image), (repaint_image, change_setting)]
    for number, edits in enumerate(chance.sample(rounds, len(rounds))):
        before = outputs(project)
        settings = [setting for edit in edits for setting in edit(project, chance) or []]
        run = Run(project, settings=settings).wait()
        assert outputs(project) == cold_outputs(project, tmp_path / str(number)) != before
        if repaint_image in edits:
            assert "Maps: 1 to compute" in run.output
        else:
            assert not {"proposals", "maps"} & set(run.stages)


def test_an_edit_inside_a_linked_folder_is_noticed(project, tmp_path):
    labels = project / DATA / "Annotations"
    labels.symlink_to(shutil.move(labels, tmp_path / "labels"))
    tool(project, "dvc", "repro", "dataset")  # finds the link, and has DVC watch it
    tool(project, "dvc", "repro", "dataset")
    assert json.loads(tool(project, "dvc", "status", "--json")) == {}
    fix_label(project, random.Random(0))
    assert "dataset" in json.loads(tool(project, "dvc", "status", "--json"))


def test_links_beside_and_above_a_label_file_can_be_pointed_elsewhere(project, tmp_path):
    for version, right in ("v1", 30), ("v2", 40):
        (folder := tmp_path / version / "pictures").mkdir(parents=True)
        Image.new("RGB", (right, 50)).save(folder / "a.png")
        (folder.parent / "images").symlink_to(folder)
        rows = "filename,class,xmin,ymin,xmax,ymax\nimages/a.png,cat,1,1,20,20\n"
        (folder.parent / "labels.csv").write_text(rows)
    (current := tmp_path / "x${y}").symlink_to(tmp_path / "v1")
    assert rcnn("init", current / "labels.csv", "--project", project).exit_code == 0
    for link, target, width in (
        (current, "v1", 30),
        (current, "v2", 40),
        (tmp_path / "v2" / "images", "v1/pictures", 30),
    ):
        link.unlink()
        link.symlink_to(tmp_path / target)
        tool(project, "dvc", "repro", "dataset")
        assert json.loads((project / paths.IMAGES).read_text())[0]["width"] == width
