import shutil

import pytest

from benchmarks.running import Run
from rcnn.pipeline.data.sample import write_sample
from tests.project.projects import DATA, TINY


@pytest.fixture(autouse=True)
def own_store(monkeypatch):
    monkeypatch.delenv("RCNN_STORE", raising=False)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, backbone_weights):
    """A small project, trained once by `rcnn train`, and that run. Tests leave it as it is."""
    folder = tmp_path_factory.mktemp("trained")
    write_sample(folder / "project" / DATA, train=10, test=4)
    run = Run(folder / "project", folder / "project" / DATA, TINY).wait()
    return folder / "project", run


@pytest.fixture
def project(trained, tmp_path):
    """A copy of the trained project, with its data inside."""
    return shutil.copytree(trained[0], tmp_path / "project")
