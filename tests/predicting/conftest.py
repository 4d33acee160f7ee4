from pathlib import Path

import pytest

from rcnn.detector import Detector
from rcnn.pipeline.data.photos import as_photo
from rcnn.pipeline.predicting.finding import Finder, Look
from tests.predicting import fakes


class FakeFinder(Finder):
    def __init__(self):
        self._backbone = self.hardware = None

    def look(self, image, proposals):
        photo = as_photo(image)
        return Look(photo, {}, fakes.find(photo.full()))


class Fake(Detector):
    """The real handling of thresholds, around `fakes.find`."""

    classes = fakes.CLASSES
    thresholds = dict.fromkeys(fakes.CLASSES, 0.5)

    def __init__(self):
        super().__init__(self, FakeFinder())


@pytest.fixture(autouse=True)
def loads(monkeypatch, tmp_path):
    """Works in an empty folder with the fake detector; lists the times that it was loaded."""
    calls = []
    monkeypatch.setattr(Detector, "load", lambda model, **_: calls.append(model) or Fake())
    monkeypatch.setattr("rcnn.commands.detecting.model_file", Path)
    monkeypatch.chdir(tmp_path)
    return calls


@pytest.fixture
def photos():
    fakes.save(Path("photos/a.png"), 0)
    fakes.save(Path("photos/b.jpg"), 1, turned=True)
    fakes.save(Path("photos/empty.png"), None)
    fakes.save(Path("photos/more é/a.png"), 1)
    return Path("photos")
