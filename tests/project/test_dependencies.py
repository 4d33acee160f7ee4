"""What `dvc.yaml` declares is all that a stage uses."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from benchmarks.running import outputs
from rcnn.pipeline.settings import Method
from rcnn.project import documents, graph, preparing, schema
from tests.project.projects import DATA
from tests.project.test_methods import train

ROOT = Path(__file__).parents[2]
# These choose where and on what a stage runs. Images read from data.path are checked by hash.
NOT_RESULTS = ["device", "store", "cluster", "data.path"]

# Runs a stage with every parameter that it does not declare removed, and lists its modules.
STRIPPED = """
import runpy, sys
from rcnn.project import runner

def strip(block, prefix, kept):
    for name, value in list(vars(block).items()):
        if any(key.startswith(f"{prefix}{name}.") for key in kept) and prefix + name not in kept:
            strip(value, f"{prefix}{name}.", kept)
        elif prefix + name not in kept:
            del vars(block)[name]
    return block

name, *kept = sys.argv[1:]
settings = strip(runner.read_settings(runner.HERE).model_copy(deep=True), "", kept)
runner.warn_of_hours = lambda *_: None  # it only prints
runner.read_settings = lambda _: settings
sys.argv[1:] = ["stage", name]
try:
    runpy.run_module("rcnn", run_name="__main__")
finally:
    with open("modules.txt", "w") as file:
        for key, module in list(sys.modules.items()):
            if key in ("torch", "ray") or key.split(".")[0] == "rcnn":
                print(module.__file__ if key != "torch" else key, file=file)
"""


@pytest.fixture(scope="module", params=["frugal_rcnn", "sppnet"])
def finished(request, trained, tmp_path_factory):
    """A method, and a project trained by it. Of the papers, SPPnet has work in every stage."""
    if request.param == "frugal_rcnn":
        return request.param, trained[0]
    project = shutil.copytree(trained[0], tmp_path_factory.mktemp("paper") / "project")
    train(project, request.param)
    return request.param, project


@pytest.mark.parametrize("name", graph.STAGES)
def test_a_stage_needs_only_the_files_parameters_and_code_it_declares(finished, tmp_path, name):
    (method, project), declared = finished, graph.read_graph(ROOT)[name]
    files = [dep for dep in declared["deps"] if dep.startswith(("cache/", "results/"))]
    for path in [*files, DATA, "params.yaml", graph.STAMPS, graph.WATCHED]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if (project / path).is_dir() else shutil.copy
        copy(project / path, tmp_path / path)
    keys = [k.replace("${method}", method) for k in declared["params"] if isinstance(k, str)]
    command = [sys.executable, "-c", STRIPPED, name, *keys, *NOT_RESULTS]
    subprocess.run(command, cwd=tmp_path, check=True)

    written = {path: sha for path, sha in outputs(tmp_path).items() if path not in files}
    assert any(path.startswith((f"cache/{name}/", "results/")) for path in written)
    assert written.items() <= outputs(project).items()
    loaded = set((tmp_path / "modules.txt").read_text().splitlines())
    assert ("torch" in loaded) == (name in ("maps", "finetune", "features"))
    code = {Path(os.path.relpath(file, ROOT)).as_posix() for file in loaded - {"torch"}}
    assert f"stages/{name}.py" in code
    assert code <= set(declared["deps"])


def test_the_checkouts_graph_is_up_to_date():
    listed = graph.read_graph(ROOT)
    for name in graph.STAGES:
        expected = graph.entry(name, ROOT, graph.read_watched(ROOT).get(name, []))
        assert listed[name] == documents.parse(documents.dump(expected), name), "run `rcnn init`"
    for file, text in preparing.DVC_FILES.items():
        assert text in (ROOT / file).read_text()


def test_every_parameter_is_listed_and_reaches_a_stage():
    listed = documents.load(ROOT / "params.yaml")
    declared = [key for stage in graph.STAGES.values() for key in stage.params] + NOT_RESULTS
    declared = tuple(f"{k}.".replace("${method}", m) for k in declared for m in get_args(Method))
    for key, about in schema.schemas().items():
        block = listed
        for part in key.split("."):
            block = block[part]
        assert "properties" in about or f"{key}.".startswith(declared), key


def test_no_stage_before_evaluate_depends_on_test_labels():
    for name, stage in graph.read_graph(ROOT).items():
        reads = {"cache/dataset", "cache/dataset/test.json"} & set(stage["deps"])
        assert bool(reads) == (name == "evaluate")
