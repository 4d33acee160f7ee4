import shutil
from dataclasses import replace

import numpy as np
import pytest

from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.evaluation.mistakes import Box
from rcnn.pipeline.evaluation.suspects import Review, Suspect
from tests.evaluation.scenes import random_scene, square
from tests.report.browser import browser
from tests.report.runs import CURVE, findings, page

NAMES = {
    "cat": "<img class=planted src=cat.png>",
    "dog": "</title></svg><script class=planted>window.ran = 1</script>",
    "owl": "=SUM(1) &amp; {{ 7 * 7 }} " + "long" * 40,
    "unused": "<!--",
}
FILE = '"><img class=planted src=file.png>.jpg'


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH; on Debian, `apt-get install chromium`")
    with browser(program, tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A page with every section, on which all names look like markup."""
    truth, detections = random_scene(0)
    truth = Split(list(NAMES.values()), {FILE + n: each for n, each in truth.objects.items()})
    detections = {
        FILE + name: replace(each, labels=np.array([NAMES[label] for label in each.labels]))
        for name, each in detections.items()
    }
    suspect = Suspect(
        FILE + "\udce9", Box(NAMES["cat"], tuple(square(0))), None, NAMES["unused"], 0.9
    )
    losses = dict.fromkeys(("step", "rpn", "head"), np.arange(1.0, 9))
    run = findings(
        truth, detections, review=Review([suspect], 1), losses=losses, learning_curve=CURVE
    )
    file = tmp_path_factory.mktemp("report") / "report.html"
    file.write_text(page(run), "utf-8")
    return file


def test_a_request_would_be_seen(tab, tmp_path):
    (file := tmp_path / "page.html").write_text(NAMES["cat"])
    assert tab.open(file) == [file.as_uri(), (tmp_path / "cat.png").as_uri()]


def test_nothing_is_requested_and_names_stay_text(tab, report):
    assert tab.open(report) == [report.as_uri()]
    assert tab.value("document.querySelectorAll('.planted, script').length") == 0
    assert tab.value("window.ran") is None
    shown = tab.value("document.body.innerText")
    assert all(name in shown for name in [*NAMES.values(), FILE + "\\udce9"])


def test_pictures_decode_links_lead_somewhere_and_advice_comes_last(tab, report):
    tab.open(report)
    assert min(tab.value("[...document.images].map(image => image.naturalWidth)")) > 0
    sections = tab.value("[...document.querySelectorAll('section')].map(each => '#' + each.id)")
    assert set(tab.value("[...document.links].map(link => link.hash)")) == set(sections)
    assert (len(sections), sections[-1]) == (12, "#next")


@pytest.mark.parametrize("width", [360, 800, 1400])
def test_the_page_fits_the_window(tab, report, width):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    tab.call("Emulation.setDeviceMetricsOverride", **size)
    tab.open(report)
    assert tab.value("document.documentElement.scrollWidth") <= width
