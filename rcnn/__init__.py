"""Train and run object detectors."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rcnn.detector import Detector
    from rcnn.pipeline.detections import Detections
    from rcnn.pipeline.errors import InputError

__all__ = ["Detections", "Detector", "InputError"]

# In a checkout, `pipeline/` and `stages/` lie beside this folder; installed, they lie inside it.
# Finding them from here makes `dvc exp run --temp` run its own copy of the code.
if not os.path.isdir(os.path.join(__path__[0], "stages")):
    __path__.append(os.path.dirname(__path__[0]))


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command pays for torch only if it needs it."""
    if name not in __all__:
        raise AttributeError(f"module 'rcnn' has no attribute {name!r}")
    return getattr(importlib.import_module("rcnn.detector"), name)
