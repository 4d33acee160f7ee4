"""Users' text files."""

import json
from typing import Any

from charset_normalizer import from_bytes

from rcnn.pipeline.data.images import read_bytes


def read_text(file: str) -> str:
    return str(from_bytes(read_bytes(file)).best())


def load_json(file: str) -> Any:
    return json.loads(read_text(file))
