"""The model file: all that a detector needs, apart from the default method's frozen backbone.

It is a safetensors file, which holds no code. Its one metadata entry, `rcnn`, is the JSON of
`Description` and a checksum. (Several entries would be written in no fixed order.)
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError, safe_open

from rcnn.pipeline.arrays import Arrays, pack
from rcnn.pipeline.detection.calibration import Calibration
from rcnn.pipeline.detection.deciding import Decider
from rcnn.pipeline.detection.rescoring import Rescoring
from rcnn.pipeline.detection.rules import BackboneIdentity, RegionRules, Rules
from rcnn.pipeline.errors import InputError
from rcnn.pipeline.files import write_bytes
from rcnn.pipeline.fingerprint import digest
from rcnn.pipeline.settings import Method
from rcnn.pipeline.settings.shared import Proposals

FORMAT = 2
NETWORK = ("whitening.", "network.")
TAUGHT = "taught"  # hashes of the images that the default method's network has learned from


class Version(BaseModel):
    format: int = FORMAT


class Description(Version):
    method: Method
    classes: list[str]
    examples: dict[str, int]  # the training images of each class
    backbone: BackboneIdentity
    proposals: Proposals
    regions: Rules
    own_offsets: bool  # see `Decider`
    overlaps: tuple[float, float]
    min_score: float
    max_detections: Annotated[int, Field(ge=1)]
    calibration: Calibration
    rescoring: Rescoring | None = None  # of the default method


@dataclass(frozen=True)
class Model:
    description: Description
    arrays: Arrays  # those named as in NETWORK, and any `classifier`, `regressors` and TAUGHT

    def network_weights(self) -> Arrays:
        return {key: array for key, array in self.arrays.items() if key.startswith(NETWORK)}

    def decider(self) -> Decider:
        about = self.description
        return Decider(
            about.classes,
            self.arrays.get("classifier"),
            self.arrays.get("regressors"),
            about.overlaps,
            about.min_score,
            about.max_detections,
            about.own_offsets,
            about.calibration,
            about.regions.pixels if isinstance(about.regions, RegionRules) else None,
            about.rescoring,
        )

    def save(self, path: Path) -> None:
        about = self.description.model_dump()
        about["checksum"] = _checksum(about, self.arrays)
        write_bytes(path, pack(self.arrays, {"rcnn": json.dumps(about)}))

    @staticmethod
    def load(path: Path) -> "Model":
        damaged = InputError(
            f"{path} is damaged or is not an rcnn model; restore it, or train again."
        )
        try:
            with safe_open(path, "numpy") as file:
                text = (file.metadata() or {}).get("rcnn", "")
                if (version := Version.model_validate_json(text).format) > FORMAT:
                    raise InputError(
                        f"{path} has format {version}, and this rcnn reads up to {FORMAT}; "
                        "upgrade rcnn."
                    )
                arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            about = json.loads(text)
            if about.pop("checksum", None) != _checksum(about, arrays):
                raise damaged
            description = Description.model_validate(about)
        except (SafetensorError, ValidationError, TypeError):
            raise damaged from None
        if version < FORMAT and description.method == "frugal_rcnn":  # the papers' are unchanged
            raise InputError(
                f"{path} is from an earlier rcnn, with another network; train again, with "
                "frugal_rcnn.finetune.start at null."
            )
        return Model(description, arrays)


def with_factors(network: Arrays, factors: Arrays) -> Arrays:
    """The weights, with `LAYER.0.weight` and the like of `factors` in place of LAYER's own."""
    replaced = tuple(name.rsplit(".", 2)[0] + "." for name in factors)
    return {
        name: array for name, array in network.items() if not name.startswith(replaced)
    } | factors


def _checksum(about: dict[str, object], arrays: Arrays) -> str:
    """A hash of the content alone, however safetensors lays it out."""
    hashes = {key: hashlib.sha256(array.tobytes()).hexdigest() for key, array in arrays.items()}
    layouts = {key: [array.dtype.name, array.shape] for key, array in arrays.items()}
    return digest(about, hashes, layouts)
