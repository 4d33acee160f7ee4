"""On clusters that the tests start, on the loopback interface."""

import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import islice

import psutil
import pytest

from benchmarks.cluster import HOST, kill, loopback_cluster, processes
from benchmarks.running import outputs
from rcnn.commands.detecting import detection_job
from rcnn.pipeline.cluster import connecting
from rcnn.pipeline.cluster.address import VARIABLE, cluster_address
from rcnn.pipeline.cluster.jobs import Job
from rcnn.pipeline.cluster.teams import hire
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.networks.backbone import Backbone
from rcnn.stages import paths
from rcnn.stages.proposals import Searching
from tests.project.projects import DATA, rcnn, run_stages

SEARCH = {"source": "selective_search", "mode": "single", "max_boxes": 9, "seed": 0}


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster() as cluster:
        cluster.add()
        cluster.add()
        yield cluster


@pytest.fixture
def searching(trained):
    data = trained[0] / DATA
    return Job(partial(Searching, data, SEARCH), ["numba"], [data])


def test_the_option_overrides_the_variable_and_that_the_setting(monkeypatch):
    assert cluster_address("none") is None
    assert cluster_address("a:1") == ("a", 1, "cluster")
    monkeypatch.setenv(VARIABLE, "[::1]:2")
    assert cluster_address("a:1") == ("[::1]", 2, VARIABLE)
    assert cluster_address("a:1", "none") is None


@pytest.mark.parametrize("text", ["auto", "local", "head", "ray://head:10001", "head:70000"])
def test_only_a_host_and_port_is_an_address(text):
    with pytest.raises(InputError, match="cluster must be the HOST:PORT"):
        cluster_address(text)


def test_a_closed_port_and_a_missing_extra_are_named(trained, monkeypatch):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        given = trained[0], trained[0] / DATA, "--cluster", f"{HOST}:{closed.getsockname()[1]}"
        assert "nothing answers there" in rcnn("predict", *given).stderr
        monkeypatch.setattr(connecting, "find_spec", lambda _: None)
        assert "pip install 'rcnn[ray]'" in rcnn("predict", *given).stderr


def test_stages_give_the_same_bytes_under_the_same_keys(cluster, project, monkeypatch):
    def stored():
        return {f: f.read_bytes() for f in project.glob("cache/store/[mp]*/*.entry")}

    before, entries = outputs(project), stored()
    shutil.rmtree(project / "cache" / "store")
    assert not rcnn("init", "--project", project, f"-Scluster={cluster.address}").exit_code
    monkeypatch.setattr(Backbone, "forward", None)  # in this process
    run_stages(project, ["proposals", "maps", "features"])
    assert (outputs(project), stored()) == (before, entries)


def test_predictions_and_complaints_are_the_same(cluster, project, monkeypatch):
    monkeypatch.chdir(project / DATA)
    (project / DATA / "JPEGImages" / "broken.jpg").write_text("not an image")
    given = "predict", project, "JPEGImages", "--threshold", 0
    alone, spread = rcnn(*given), rcnn(*given, "--cluster", cluster.address)
    assert (spread.stdout, spread.exit_code) == (alone.stdout, 1)
    assert "Skipped JPEGImages/broken.jpg" in spread.stderr


def test_the_cluster_listens_on_the_loopback_interface_alone(cluster, searching):
    # This process may still be connected to the model hub, from another test's download.
    hub = {s.raddr for s in psutil.Process().net_connections() if s.raddr and s.raddr.port == 443}
    with hire(searching, cluster.address) as team:
        assert team.muster() == 2
        everyone = [psutil.Process(), *(p for node in cluster.nodes for p in processes(node))]
        ids = {process.pid for process in everyone}
        sockets = [s for s in psutil.net_connections() if s.pid in ids and s.raddr not in hub]
    hosts = {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}
    assert hosts == {HOST}


def test_a_cluster_with_no_gpu_refuses_cuda(cluster, searching):
    from rcnn.pipeline.cluster.spreading import shares

    assert shares({"CPU": 9, "GPU": 2}, gpus=1) == [4, 4]
    assert shares({"CPU": 2, "GPU": 2}, gpus=0) == [1, 1]
    assert shares({"CPU": 2}, gpus=1) == shares({}, gpus=0) == []
    job = replace(searching, device="cuda")
    with pytest.raises(InputError, match="no node offers a GPU"), hire(job, cluster.address):
        pass


def test_unlike_nodes_are_refused(cluster, searching, trained, tmp_path):
    (tmp_path / "click-0.1.dist-info").mkdir()
    (tmp_path / "click-0.1.dist-info" / "METADATA").write_text("Name: click\nVersion: 0.1\n")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    odd = cluster.add(variables={"PYTHONPATH": path, "ATEN_CPU_CAPABILITY": "default"})
    for job, message in [
        (replace(searching, libraries=["click"]), r"click is 0\.1 there and"),
        (detection_job(trained[0], [], device="cpu"), "have different processors"),
    ]:
        with pytest.raises(InputError, match=message), hire(job, cluster.address) as team:
            team.muster()
    kill(odd)


def test_a_node_killed_midway_loses_nothing(cluster, searching, trained, capsys):
    records = load_records(trained[0] / paths.IMAGES)
    with hire(searching, None) as team:
        expected = list(team.map(records))
    with hire(searching, cluster.address) as team:
        assert team.muster() == 2
        capsys.readouterr()
        results = team.map(records * 10)
        first = list(islice(results, 20))
        kill(cluster.nodes[1])
        assert [*first, *results] == expected * 10
    assert "Lost a worker" in capsys.readouterr().err


def test_with_no_address_prediction_imports_only_what_it_uses(trained):
    image = next((trained[0] / DATA / "JPEGImages").iterdir())
    command = [sys.executable, "-X", "importtime", "-m", "rcnn", "predict", trained[0], image]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "torch" in imported
    unused = {"ray", "h5py", "sklearn", "dvc", "timm", "torchvision", "scipy.linalg"}
    assert not imported & {*unused, "rcnn.pipeline.papers"}
