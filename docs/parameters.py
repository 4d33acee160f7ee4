"""Write parameters.md from the settings' own definitions."""

import json
from functools import reduce
from pathlib import Path

from rcnn.pipeline.settings import Settings
from rcnn.project.schema import allowed, schemas

PAGE = Path(__file__).with_suffix(".md")
PAPERS = ["rcnn", "sppnet", "fast_rcnn", "faster_rcnn"]
START = """# Parameters

Every key of `params.yaml`. Set one there, or as in `-S frugal_rcnn.svm.C=0.01`.
`python docs/parameters.py` writes this page.
"""


def table(blocks: list[str]) -> list[str]:
    """The keys of the first block, with the defaults of each; "" is the top level."""
    titles = ["Default"] if len(blocks) == 1 else [f"`{block[:-1]}`" for block in blocks]
    rows = [["Key", *titles, "Allowed", "Meaning"], ["---"] * (len(blocks) + 3)]
    for key, about in schemas().items():
        is_method = key.partition(".")[0] in ("frugal_rcnn", *PAPERS)
        if "properties" not in about and key.startswith(blocks[0]) and is_method == bool(blocks[0]):
            name = key.removeprefix(blocks[0])
            values = [reduce(getattr, (block + name).split("."), Settings()) for block in blocks]
            shown = [v if isinstance(v, str) else json.dumps(v) for v in values]
            choices = allowed(about).replace(" |", ",").partition(" (in quotes")
            text = choices[0] + choices[2].partition(")")[2]
            rows.append([f"`{name}`", *(f"`{v}`" for v in shown), text, about["description"]])
    return [f"| {' | '.join(row)} |" for row in rows]


def page() -> str:
    sections = {
        "For all methods": [""],
        "Under `frugal_rcnn`": ["frugal_rcnn."],
        "Under each paper's method": [f"{paper}." for paper in PAPERS],
    }
    parts = (
        "\n".join([f"## {title}", "", *table(blocks), ""]) for title, blocks in sections.items()
    )
    return "\n".join([START, *parts])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
