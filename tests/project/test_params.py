import shutil
from contextlib import chdir

import pytest
from PIL import Image

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.settings import Settings
from rcnn.project import documents, graph, schema
from rcnn.project.params import read_settings
from tests.project.projects import DATA, rcnn, run_stages, tool

LEAVES = {key: about for key, about in schema.schemas().items() if "properties" not in about}


@pytest.fixture
def data(trained, tmp_path):
    return shutil.copytree(trained[0] / DATA, tmp_path / "photos")


def test_the_default_file_reads_back_as_the_defaults():
    assert schema.validate(documents.parse(schema.default_text(), ""), "") == Settings()


@pytest.mark.parametrize("key", LEAVES)
def test_every_parameter_refuses_a_wrong_value_by_name(key):
    value = 1 if LEAVES[key].get("type") == "boolean" else True
    for part in reversed(key.split(".")):
        value = {part: value}
    with pytest.raises(InputError) as error:
        schema.validate(value, "params.yaml")
    assert f"params.yaml: {key} must be {schema.allowed(LEAVES[key])}; found" in str(error.value)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("frugal_rcnn.svm.c=1", "Did you mean frugal_rcnn.svm.C?"),
        ("svm.C=1", "Did you mean frugal_rcnn.svm.C or rcnn.svm.C"),
        ("qualty=fast", "Did you mean quality?"),
        ("frugal_rcnn.svm.C=-1", "must be a number over 0 up to 1,000,000; found -1."),
        ("frugal_rcnn.svm.C=0,5", "found '0,5'"),
        ("frugal_rcnn.svm.C=.nan", "found nan"),
        ("frugal_rcnn.svm=3", "must be a block"),
        ("frugal_rcnn.svm.negative_iou=0.9", "must not exceed positive_iou"),
        ("frugal_rcnn.maps.patches=3", "auto, or a whole number from 16 up to 8,192"),
        ("frugal_rcnn.maps.weights=nowhere", "There are no weights at"),
        ("quality=Fast", "fast | balanced | best"),
        ("quality", "write KEY=VALUE"),
        ("quality=[", "not valid YAML"),
        ("data.train=nothing", "nothing"),
    ],
)
def test_a_bad_setting_stops_before_anything_is_written(data, tmp_path, setting, message):
    result = rcnn("train", data, "--project", tmp_path / "new", "-S", setting)
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "new").exists()


def test_a_typo_in_the_file_stops_whichever_stage_runs_first(project):
    params = project / "params.yaml"
    params.write_text(params.read_text().replace("nms_iou", "nms_iuo"))
    with pytest.raises(InputError, match=r"Did you mean frugal_rcnn\.detect\.nms_iou"):
        run_stages(project, ["dataset"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_then_assignments_are_written_in_and_comments_stay(project, tmp_path, encoding):
    params, given = project / "params.yaml", tmp_path / "given.yaml"
    params.write_text(params.read_text().replace("    min_iou: 0.6", "    # my note\n    #"))
    text = "quality: best\r\n\r\nfrugal_rcnn:\r\n  svm: {C: 1e-2, max_passes: 3}\r\n"
    given.write_bytes(text.encode(encoding))
    done = rcnn("init", "--project", project, "--params", given, "-S", "frugal_rcnn.svm.C = 1e-5")
    assert done.exit_code == 0, done.output
    settings = read_settings(project)
    assert (settings.quality, settings.frugal_rcnn.maps.patches) == ("best", 120)
    assert (settings.frugal_rcnn.svm.C, settings.frugal_rcnn.svm.max_passes) == (1e-5, 3)
    assert "# my note" in params.read_text()
    assert documents.load(params)["frugal_rcnn"]["bbox"]["min_iou"] == 0.6


def test_a_users_own_stage_survives(project):
    with (project / graph.FILE).open("a") as file:
        file.write("  mine:  # keep\n    cmd: echo hello\n")
    rcnn("init", "--project", project)
    assert graph.read_graph(project)["mine"] == {"cmd": "echo hello"}


def test_the_default_project_is_never_inside_the_data(data, tmp_path):
    before = sorted(data.rglob("*"))
    with chdir(data):
        assert rcnn("init", ".").exit_code == 0
        assert "choose a --project outside" in rcnn("init", ".", "--project", "here").output
    assert read_settings(tmp_path / "photos-detector").data.path == data.as_posix()
    assert sorted(data.rglob("*")) == before


def test_missing_data_and_foreign_folders_get_one_sentence(data, tmp_path):
    missing = rcnn("train", tmp_path / "nowhere", "--project", tmp_path / "new")
    assert missing.output.count("\n") == 1
    assert "There is no folder or file" in missing.output
    assert "give DATA" in rcnn("train", "--project", tmp_path / "new").output
    (tmp_path / "mine" / "results").mkdir(parents=True)
    assert "would be overwritten" in rcnn("init", data, "--project", tmp_path / "mine").output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("store: cache/store", "store: .", "The project is in"),
        ("\n", "\r\n", "The project is in"),
        (f"path: {DATA}", f"path: ~/project/{DATA}", "The project is in"),
        ("quality: balanced", "frugal_rcnn.svm.C: 1", "as indented blocks"),
        ("train: auto", "train: 007", "in quotes"),
        ("\nfrugal_rcnn:", "\nfrugal_rcnn: x\nold:", "old is not a parameter"),
    ],
)
def test_edits_by_hand_work_or_name_the_cause(project, monkeypatch, old, new, message):
    monkeypatch.setenv("HOME", str(project.parent))
    params = project / "params.yaml"
    params.write_bytes(params.read_text().replace(old, new).encode())
    assert message in rcnn("init", "--project", project, "-Sfrugal_rcnn.svm.C=1").output
    assert b"\r" not in params.read_bytes()


def test_files_that_dvc_cannot_hash_are_named(data, tmp_path):
    (data / ".dvcignore").touch()
    assert "holds" in rcnn("init", data, "--project", tmp_path / "new").output
    (data / ".dvcignore").unlink()
    (data / "Annotations" / ".#a.xml").symlink_to("nowhere")
    assert "broken link" in rcnn("init", data, "--project", tmp_path / "new").output


def test_another_checkout_of_rcnn_is_left_alone(project, data):
    (project / "rcnn").mkdir()
    (project / "rcnn" / "__init__.py").touch()
    with chdir(project):
        assert "python -m rcnn" in rcnn("train").output
        assert "photos-detector" in rcnn("init", data).output


def test_images_inside_a_project_stay_out_of_git(tmp_path):
    (images := tmp_path / "data" / "images").mkdir(parents=True)
    Image.new("RGB", (30, 50)).save(images / "a.png")
    (labels := images.parent / "a.csv").write_text("images/a.png,1,1,20,20,cat\n")
    rcnn("init", labels, "--project", tmp_path)
    assert "data" not in tool(tmp_path, "git", "status", "--porcelain")


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_an_oversized_file_is_refused_whatever_its_line_ends(tmp_path, end):
    (file := tmp_path / "params.yaml").write_bytes((b"# padding" + end) * 200_000)
    with pytest.raises(InputError, match="over 1 MiB"):
        documents.load(file)
