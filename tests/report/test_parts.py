import base64
import csv
import io

import numpy as np
import pytest
from PIL import Image

from rcnn.pipeline.data.photos import Photo
from rcnn.pipeline.evaluation.mistakes import Box, Outcome
from rcnn.pipeline.evaluation.suspects import Suspect
from rcnn.pipeline.report.charts import Axes, ticks
from rcnn.pipeline.report.crops import crops
from rcnn.pipeline.report.matrix import Matrix, matrix
from rcnn.pipeline.report.spreadsheet import suspects_csv


def test_ticks_are_round_and_cover_the_values():
    assert ticks([1194]) == [0, 200, 400, 600, 800, 1000, 1200]
    assert ticks([0.25, np.nan, np.inf]) == [0, 0.05, 0.1, 0.15, 0.2, 0.25]
    assert ticks([2], whole=True) == [0, 1, 2]
    assert ticks([])[-1] == 1


def test_a_line_drops_gaps_and_the_middle_of_level_stretches():
    xs, ys = [0, 0.1, 0.5, 0.7, 1], [1, 1, 1, np.nan, 0.25]
    assert Axes(200, 100).line(xs, ys) == "0,0 100,0 200,75"


@pytest.mark.parametrize(
    ("edges", "window", "place", "size"),
    [
        ((100, 100, 200, 150), (75, 50, 225, 200), [16.7, 33.3, 66.7, 33.3], (150, 150)),
        ((599, 0, 600, 1), (552, 0, 600, 48), [97.9, 0, 2.1, 2.1], (48, 48)),
        ((0, 0, 600, 300), (0, 0, 600, 300), [0, 25, 100, 50], (240, 120)),
    ],
)
def test_a_crop_stays_in_the_image_and_knows_where_its_box_is(edges, window, place, size):
    case = Outcome("a", "ignored", box := Box("cat", edges), None)
    cut = crops([case], lambda _: Photo(np.zeros((300, 600, 3), np.uint8)))[case]
    assert (cut.window, cut.place(box)) == (window, place)
    assert Image.open(io.BytesIO(base64.b64decode(cut.jpeg))).size == size


def test_an_image_is_read_once_even_if_one_pixel_high():
    cases, asked = [Outcome("a", "ignored", Box("cat", (x, 0, 9, 1)), None) for x in (0, 1)], []
    cut = crops(cases, lambda name: asked.append(name) or Photo(np.zeros((1, 5000, 3), np.uint8)))
    assert (list(cut), asked) == (cases, ["a"])


def test_a_matrix_names_the_classes_most_mixed_up_and_loses_no_count():
    cells = {("a", "a"): 9, ("c", "d"): 2, ("b", None): 3, (None, "d"): 4, ("c", "c"): 1}
    rows = [[1, 2, 0, 0], [0, 0, 0, 0], [0, 0, 9, 3], [0, 4, 0, 0]]
    assert matrix(cells, limit=2) == Matrix(["c", "d"], 2, rows)


def test_names_like_formulas_stay_text_in_the_csv():
    box = Box("=1+1", (0, 1, 2, 3))
    suspects = [
        Suspect('@a,"b".jpg', box, None, "-x", 0.75),
        Suspect("\udce9", None, box, "é", 0.5),
    ]
    edges = ["0.0", "1.0", "2.0", "3.0"]
    assert list(csv.reader(io.StringIO(suspects_csv(suspects))))[1:] == [
        ["1", "wrong", './@a,"b".jpg', "'=1+1", "'-x", "0.75", *edges],
        ["2", "missing", "\\udce9", "", "é", "0.5", *edges],
    ]
