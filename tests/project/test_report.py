from rcnn.stages import paths
from tests.project.projects import tool


def test_a_run_writes_a_report_that_names_no_place_and_stays_out_of_git(trained):
    project, run = trained
    assert str(project / paths.REPORT) in run.output
    page = (project / paths.REPORT).read_text("utf-8")
    assert "What to try next" in page
    assert str(project.parent) not in page
    assert (project / paths.SUSPECTS).read_text("utf-8").startswith('"rank","kind","image",')
    assert len(tool(project, "git", "check-ignore", paths.REPORT, paths.SUSPECTS).split()) == 2
