from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.examples import Example, Label, all_examples, examples_of, subset, write_dataset
from benchmarks.resizing import as_photo, as_small
from rcnn.pipeline.data.dataset import load_dataset
from rcnn.pipeline.data.images import read_image
from rcnn.pipeline.settings import Settings

BOX = 10.0, 20.0, 30.0, 50.0


@pytest.fixture
def examples(tmp_path):
    """Five images of 100 x 60 with a white box, and one with no label."""
    found = []
    for number in range(6):
        image, file = Image.new("RGB", (100, 60), (10 * number, 0, 0)), tmp_path / f"{number}.png"
        image.paste("white", tuple(map(int, BOX)))
        image.save(file)
        labels = [Label("a, b", BOX, difficult=number == 1)] if number else []
        found.append(Example(f"images/{file.name}", file, labels))
    return found


def test_a_larger_subset_holds_a_smaller_one_split_by_split():
    examples = [Example(str(number), Path(), []) for number in range(300)]
    small, large = subset(examples, 20), subset(examples, 200)
    assert [len(part) for part in (*small.values(), *large.values())] == [16, 4, 160, 40]
    assert all(large[split][: len(small[split])] == small[split] for split in small)
    assert not any(example in large["train"] for example in large["test"])


def test_written_data_reads_back_as_it_was(examples, tmp_path):
    splits, folder = subset(examples, 6), tmp_path / "data"
    write_dataset(folder, splits)
    dataset = load_dataset(folder)
    for title, split in ("train", dataset.train), ("test", dataset.test):
        read = {example.name: example.labels for example in examples_of(split, folder)}
        assert read == {example.name: example.labels for example in splits[title]}
    assert len(all_examples(folder, Settings())) == 6


@pytest.mark.parametrize(("write", "zoom"), [(partial(as_photo, pixels=96_000), 4), (as_small, 5)])
def test_labels_follow_a_resized_image(examples, tmp_path, write, zoom):
    resized = write(examples[2], tmp_path / "resized")
    pixels = read_image(resized.file)
    rows, columns = np.nonzero(pixels.min(axis=2) > 127)
    assert pixels.shape == (60 * zoom, 100 * zoom, 3)
    white = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert resized.labels[0].box == pytest.approx(white, abs=1)
