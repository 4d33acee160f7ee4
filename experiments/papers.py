"""The papers' experiments, each a `dvc exp run`, and their table.

    python experiments/papers.py DATA --project DIR [--params FILE] [-S KEY=VALUE]... [--on METHOD]
        [--only METHOD]...

The settings are those of laptop.yaml unless --params names others. The results stay in the
project, for `dvc exp show`. A stopped run goes on where it was, though with shorter times.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

PAPERS = ["rcnn", "sppnet", "fast_rcnn", "faster_rcnn"]
FIGURES = ["mAP50_voc07", "mAP50", "AP", "AP75", "proposal_recall"]


def experiments(on: str, ranks: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each one's method, title and settings. `on` is the method with SVMs that is varied."""
    yield "frugal_rcnn", "as it is", []
    for method in PAPERS:
        yield method, "as it is", []
        yield method, "no box regression", ["detect.regressor=none"]
        if method in ("rcnn", "sppnet"):
            yield method, "softmax for SVMs", ["detect.classifier=softmax"]
        if method == on:
            for overlap in "0.001", "0.1", "0.2", "0.4", "0.5":  # the first: no overlap at all
                yield method, f"negatives under {overlap}", [f"svm.negative_iou={overlap}"]
            for layer in "pool5", "fc6":
                yield method, f"SVMs on {layer}", [f"features.layer={layer}"]
            for layer in "pool5", "fc6", "fc7":
                yield method, f"untuned {layer}", [f"features.layer={layer}", "finetune.tuned=none"]
        if method == "fast_rcnn":
            yield method, f"SVD to {ranks}", [f"features.svd=[{ranks}]"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--project", type=Path, required=True, help="a new folder, or its own")
    parser.add_argument("--params", type=Path, default=Path(__file__).with_name("laptop.yaml"))
    parser.add_argument("-S", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--on", choices=PAPERS[:2], default="sppnet", help="whose layers to vary")
    parser.add_argument("--only", action="append", choices=["frugal_rcnn", *PAPERS])
    parser.add_argument("--ranks", default="128,32", help="for SVD; the paper has 1024,256")
    options = parser.parse_args()
    marker = options.project / "experiments.log"
    if not marker.exists() and any(options.project.glob("*")):
        parser.error(f"{options.project} is not empty; this script commits and resets its files")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    identity = {"NAME": "rcnn experiments", "EMAIL": "experiments@example.com"}
    people = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in identity.items()}
    environment = people | dict(os.environ) | {"PATH": path}

    def run(*command: str | Path) -> None:
        with marker.open("a") as log:
            if subprocess.call(command, cwd=options.project, env=environment, stdout=log):
                sys.exit(f"{command[0]} failed; see {marker}")

    if marker.exists():  # a killed run leaves one experiment's settings behind
        subprocess.call(["git", "checkout", "HEAD", "--", "params.yaml"], cwd=options.project)
    settings = [f"-S{setting}" for setting in options.settings]
    init = ["init", options.data, "--project", options.project, "--params", options.params]
    if subprocess.call([sys.executable, "-m", "rcnn", *init, *settings], stdout=sys.stderr):
        sys.exit(1)
    run("git", "add", "--all", "--", ".", f":!{marker.name}")
    run("git", "commit", "--allow-empty", "--message", "Set up the experiments")

    print("| Method | Experiment |", " | ".join(FIGURES), "| Seconds for the stages that ran |")
    print("|---" * (len(FIGURES) + 3) + "|")
    for method, title, changes in experiments(options.on, options.ranks):
        if options.only and method not in options.only:
            continue
        changes = [f"method={method}", *(f"{method}.{change}" for change in changes)]
        start = time.monotonic()
        name = "-".join([method, *re.findall(r"[a-zA-Z0-9]+", title)])
        try:
            run("dvc", "exp", "run", "--name", name, *(f"-S{c}" for c in changes))
        finally:
            run("git", "checkout", "HEAD", "--", "params.yaml")
        metrics = json.loads((options.project / "results" / "metrics.json").read_text())
        figures = " | ".join(f"{100 * (metrics[figure] or 0):.1f}" for figure in FIGURES)
        print(f"| `{method}` | {title} | {figures} | {time.monotonic() - start:.0f} |", flush=True)


if __name__ == "__main__":
    main()
