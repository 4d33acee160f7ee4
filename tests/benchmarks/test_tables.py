import pytest

from benchmarks.race import verdict
from benchmarks.tables import Table, text


def test_a_table_has_the_columns_of_all_its_rows():
    table = Table("Title", [{"A": "x|y\nz", "B": 1200}, {"A": "w", "C": 0.5}], "A note.")
    assert table.markdown().splitlines() == [
        *("### Title", ""),
        *("| A | B | C |", "|---|---|---|", r"| x\|y z | 1,200 |  |", "| w |  | 0.500 |"),
        *("", "A note."),
    ]
    assert Table("Title", note="Skipped.").markdown() == "### Title\n\nSkipped.\n"


def test_floats_get_three_digits():
    values = 1234.5678, 99.99, 81.23, 1.237, 0.9114, 0.0
    assert [text(value) for value in values] == ["1,235", "100", "81.2", "1.24", "0.911", "0.000"]


@pytest.mark.parametrize(
    ("curve", "said"),
    [
        ([(200, 80), (400, 90)], "Reached our 80.0 within 2.00x our time."),
        ([(400, 81), (200, 79), (600, 70)], "Reached our 80.0 between 2.00x and 4.00x our time."),
        ([(200, 75), (400, 70)], "Had not reached our 80.0 at 4.00x our time; best 75.0."),
    ],
)
def test_the_time_to_reach_is_known_only_between_evaluations(curve, said):
    assert verdict(curve, (100, 80)) == said
