import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
os.environ.pop("RCNN_CLUSTER", None)  # tests use only clusters that they start


@pytest.fixture(scope="session")
def real_data():
    """A function that finds a public data set, or skips the test where it is absent."""
    folder = Path(os.environ.get("RCNN_TEST_DATA", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs the public data set {name}; set RCNN_TEST_DATA to its parent")
        return folder / name

    return find


@pytest.fixture(scope="session")
def backbone_weights():
    """The default backbone's weights, which are downloaded once (88 MB)."""
    from rcnn.pipeline.networks.weights import find_weights
    from rcnn.pipeline.settings import Settings

    return find_weights(Settings().backbone, None)
