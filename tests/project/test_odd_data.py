import json

from PIL import Image

from rcnn.stages import paths
from tests.project.projects import rcnn, run_stages


def test_one_image_with_one_box_and_nothing_to_test_on(tmp_path, backbone_weights):
    (data := tmp_path / "data").mkdir()
    Image.new("L", (300, 9)).save(data / "a.png")
    (data / "labels.csv").write_text("filename,class,xmin,ymin,xmax,ymax\na.png,=x,1,1,3,3\n")
    settings = ["-Sfrugal_rcnn.maps.patches=16", "-Sfrugal_rcnn.finetune.steps=2"]
    assert rcnn("init", data / "labels.csv", "--project", tmp_path / "p", *settings).exit_code == 0
    run_stages(tmp_path / "p")
    metrics = json.loads((tmp_path / "p" / paths.METRICS).read_text())
    assert (metrics["mAP50"], metrics["classes"]) == (None, {"=x": {"AP50": None}})
