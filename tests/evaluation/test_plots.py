import matplotlib
import numpy as np
import pytest
from PIL import Image

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.plots import write_plots
from tests.evaluation.scenes import cats, found, objects, perfect, random_scene, square

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_the_curves_hold_the_expected_rows(tmp_path):
    truth = Split(["cat", "dog", "owl"], {"a": objects([square(i) for i in range(3)], [0, 0, 1])})
    detections = {"a": found([square(0), square(2)], labels=["cat", "dog"])}
    write_plots(tmp_path, truth, detections, {"a": np.array([[0, 0, 7, 10]])})
    rows = (tmp_path / "pr.csv").read_text().splitlines()
    assert (rows[0], len(rows)) == ("recall,precision", 102)
    assert rows[51:53] == ["0.50,1.00000", "0.51,0.50000"]
    rows = (tmp_path / "proposal_recall.csv").read_text().splitlines()
    assert [rows[0], *rows[21:23]] == ["iou,recall", "0.70,0.33333", "0.71,0.00000"]


def test_the_bytes_depend_on_the_input_alone(tmp_path):
    truth, detections = random_scene(0)
    proposals = {name: each.boxes for name, each in detections.items()}
    write_plots(tmp_path / "first", truth, detections, proposals)
    with matplotlib.rc_context({"font.size": 20, "savefig.dpi": 30}):
        write_plots(tmp_path / "second", truth, detections, proposals)
    for name in ("pr.csv", "proposal_recall.csv", "pr.png"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()
    with Image.open(tmp_path / "first" / "pr.png") as picture:
        assert set(picture.info) <= {"dpi"}


@pytest.mark.parametrize(
    "classes", [[r"$\notmath{$", "_hidden", "猫", "é" * 300], [str(i) for i in range(1000)]]
)
def test_odd_names_and_many_classes(tmp_path, classes):
    truth = Split(classes, {"a": objects([square(0)] * len(classes), range(len(classes)))})
    write_plots(tmp_path, truth, perfect(truth), None)
    assert (tmp_path / "pr.png").exists()


def test_nothing_to_show_leaves_the_headers(tmp_path):
    write_plots(tmp_path, cats([]), {}, None)
    assert (tmp_path / "pr.csv").read_text() == "recall,precision\n"
    assert (tmp_path / "proposal_recall.csv").read_text() == "iou,recall\n"
    assert (tmp_path / "pr.png").exists()
