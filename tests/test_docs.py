import re
from pathlib import Path

import pytest

from docs import parameters
from rcnn.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_references_are_up_to_date():
    assert parameters.PAGE.read_text("utf-8") == parameters.page(), "run python docs/parameters.py"
    listed = set(re.findall(r"\| `rcnn (\w+)", (ROOT / "docs" / "commands.md").read_text("utf-8")))
    assert listed == set(COMMANDS) - {"stage"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
