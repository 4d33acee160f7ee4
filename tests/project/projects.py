"""Small projects, and edits to them."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from xml.etree import ElementTree

from click.testing import CliRunner

from benchmarks.running import outputs
from rcnn.cli import main
from rcnn.project.graph import STAGES
from rcnn.project.runner import run_stage

TINY = ["frugal_rcnn.maps.patches=120", "frugal_rcnn.finetune.steps=30"]
DATA = "my data é"


def rcnn(*arguments):
    """Run a command in this process; an exception that would be a traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def tool(project, *command):
    """The output of git or dvc, run in the project with this environment active."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    identity = {
        f"GIT_{who}_{what}": "a@example.com"
        for who in ("AUTHOR", "COMMITTER")
        for what in ("NAME", "EMAIL")
    }
    environment = os.environ | identity | {"PATH": path}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_stages(project, names=STAGES):
    """Run stages in this process, which saves their imports."""
    with chdir(project):
        for name in names:
            time.sleep(0.01)  # a file's time can be a clock tick old
            run_stage(name, time.time())


def cold_outputs(project, folder):
    """What a new project with the same data and settings makes, from an empty store."""
    shutil.copytree(project / DATA, folder / DATA)
    made = rcnn("init", folder / DATA, "--project", folder, "--params", project / "params.yaml")
    assert made.exit_code == 0, made.output
    run_stages(folder)
    return outputs(folder)


def split_list(project, split):
    return project / DATA / "ImageSets" / "Main" / f"{split}.txt"


def names_in(project, split):
    return split_list(project, split).read_text().split()


def edit_label(project, image, tag, change):
    """Replace the text of a tag of the image's first object."""
    tree = ElementTree.parse(file := project / DATA / "Annotations" / f"{image}.xml")
    element = tree.find(f"object//{tag}")
    element.text = str(change(element.text))
    tree.write(file)


def image_file(project, image):
    return next((project / DATA / "JPEGImages").glob(f"{image}.*"))
