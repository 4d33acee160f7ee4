"""`rcnn train --warm`."""

import numpy as np

from benchmarks.running import Run, outputs
from rcnn.pipeline.arrays import unpack
from rcnn.pipeline.data import setting_aside
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.detection.model import Model
from rcnn.project.params import read_settings
from rcnn.project.warming import set_start
from rcnn.stages import paths
from tests.project.projects import DATA, edit_label, names_in, rcnn, run_stages, split_list

KEY = "frugal_rcnn.finetune.start"


def trunk(project):
    return unpack((project / paths.NETWORK).read_bytes())["network.stem.weight"].ravel()


def test_it_goes_on_from_the_model_until_told_not_to(project):
    before, image, old = outputs(project), names_in(project, "train")[0], []
    first, model = trunk(project), (project / paths.MODEL).read_bytes()
    edit_label(project, image, "name", lambda name: old.append(name) or "comet")
    run = Run(project, warm=True).wait()
    assert "with 1 new or changed image" in run.output
    assert not {"proposals", "maps"} & set(run.stages)
    assert "comet" in Model.load(project / paths.MODEL).description.classes
    assert 0.9 < np.corrcoef(first, trunk(project))[0, 1] < 0.99999
    start = read_settings(project).frugal_rcnn.finetune.start
    assert (project / start).read_bytes() == model
    assert not Run(project).wait().stages
    set_start(project)
    [kept] = project.glob("start-*")
    assert kept.read_bytes() == (project / paths.MODEL).read_bytes()

    edit_label(project, image, "name", lambda _: old[0])
    Run(project, settings=[f"{KEY}=null"]).wait()
    assert outputs(project)[paths.MODEL.as_posix()] == before[paths.MODEL.as_posix()]


def test_a_model_that_has_seen_a_test_image_is_not_gone_on_from(project, tmp_path, capsys):
    (start := tmp_path / "earlier.safetensors").write_bytes((project / paths.MODEL).read_bytes())
    train, test = names_in(project, "train"), names_in(project, "test")
    split_list(project, "train").write_text("\n".join(train[1:]))
    split_list(project, "test").write_text("\n".join(test + train[:1]))
    networks = []
    for value in start, "null":
        assert rcnn("init", "--project", project, "-S", f"{KEY}={value}").exit_code == 0
        run_stages(project, ["dataset", "finetune"])
        networks.append((project / paths.NETWORK).read_bytes())
    assert "was trained on images that are now tested on" in capsys.readouterr().out
    assert networks[0] == networks[1]


def test_an_image_that_the_start_has_seen_does_not_calibrate(project, monkeypatch):
    set_start(project)
    monkeypatch.setattr(setting_aside, "MIN_LEFT", 0)
    run_stages(project, ["dataset", "finetune", "features", "svm", "bbox", "detect"])
    assert Split.load(project / paths.CALIBRATION_LABELS).objects
    assert Model.load(project / paths.MODEL).description.calibration.images == 0


def test_mistakes_get_a_message(project, tmp_path):
    def message(*arguments):
        result = rcnn("train", "--project", *arguments)
        assert result.exit_code == 1
        return result.output

    assert "use --warm" in message(project, "-S", f"{KEY}={project / paths.MODEL}")
    assert "there is no file" in message(project, "-S", f"{KEY}={project / 'none'}")
    assert "train without it first" in message(tmp_path / "new", project / DATA, "--warm")
    assert "is for method frugal_rcnn" in message(project, "-S", "method=sppnet", "--warm")
