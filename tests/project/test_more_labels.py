"""`rcnn curve` and `rcnn suggest`."""

import json
import shutil

from benchmarks.running import outputs
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.sample import write_sample
from rcnn.pipeline.files import read_json
from rcnn.project import trials
from rcnn.stages import paths
from rcnn.stages.curve_file import load_curve
from tests.project.projects import edit_label, image_file, names_in, rcnn, run_stages


def test_a_trial_on_all_images_is_the_project_itself(project):
    with trials.trial(project, Split.load(project / paths.TRAIN_LABELS)) as folder:
        assert (folder / paths.MODEL).read_bytes() == (project / paths.MODEL).read_bytes()
    assert not folder.exists()


def test_a_curve_is_added_to_the_report_of_its_own_run_only(project):
    before = outputs(project)
    done = rcnn("curve", "--project", project, "--points", 2)
    assert done.exit_code == 0, done.output
    half, whole = load_curve(project)
    assert (half["images"], whole["images"]) == (5, 10)
    assert whole["mAP50"] == read_json(project / paths.METRICS)["mAP50"] != half["mAP50"]
    changed = {path for path, _ in outputs(project).items() - before.items()}
    assert changed == {paths.REPORT.as_posix(), paths.CURVE.as_posix()}

    edit_label(project, names_in(project, "test")[0], "xmax", lambda x: int(x) - 3)
    run_stages(project, ["dataset"])
    assert load_curve(project) == []


def test_suggestions_leave_out_copies_known_and_unreadable_images(trained, tmp_path):
    write_sample(tmp_path / "more", train=14, test=0)
    (folder := tmp_path / "unlabelled").mkdir()
    for index, file in enumerate(sorted((tmp_path / "more" / "JPEGImages").iterdir())[-3:]):
        (folder / f"{index}.jpg").write_bytes(file.read_bytes() + b"\0")  # surely new content
    shutil.copy(folder / "0.jpg", folder / "copy.jpg")
    shutil.copy(image_file(trained[0], names_in(trained[0], "test")[0]), folder / "known.jpg")
    (folder / "broken.jpg").write_text("not an image")
    done = rcnn("suggest", trained[0], folder, "--json")
    assert done.exit_code == 1
    assert "broken.jpg" in done.stderr
    rows = json.loads(done.stdout)
    assert sorted(row["image"] for row in rows) == [str(folder / f"{i}.jpg") for i in range(3)]
    assert rows[0]["worth"] >= rows[1]["worth"] >= rows[2]["worth"]
    assert rcnn("suggest", trained[0], folder, "-n", 1).stdout == rows[0]["image"] + "\n"
