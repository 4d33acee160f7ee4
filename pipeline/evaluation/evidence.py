"""Reading what the stages have stored about the training images, to check their labels by."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rcnn.pipeline.boxes import scale
from rcnn.pipeline.data.labels import Split
from rcnn.pipeline.data.records import ImageRecord
from rcnn.pipeline.detection.model import Model
from rcnn.pipeline.detection.rules import PaperRules
from rcnn.pipeline.evaluation.suspects import Evidence
from rcnn.pipeline.tables import Table

UNTRAINED = slice(-256, None)  # of the default method's vectors: the frozen backbone's own part


def evidence(
    split: Split, features: Table, records: Mapping[str, ImageRecord], model: Model
) -> Iterator[Evidence]:
    """For each image of the split that `features` describes. `records` is keyed by image name."""
    part = slice(None) if isinstance(model.description.regions, PaperRules) else UNTRAINED
    # Rivalry would let a wrong class that the model has learned lower the right one's score.
    if rescoring := model.description.rescoring:
        rescoring = rescoring.model_copy(update={"rivalry": 0})
    # Rough boxes will do, and the regressors' own features are most of a paper's table.
    decide = replace(model.decider(), regressors=None, rescoring=rescoring)
    columns = [name for name in features.columns if name != "box_vectors"]
    for name, objects in split.objects.items():
        record = records[name]
        if record.sha256 not in features.spans:
            continue
        described = {column: features.column(column, record.sha256) for column in columns}
        size = record.width, record.height
        vectors = described["vectors"][:, part] if "vectors" in described else None
        regions = scale(described["regions"], *size)
        yield Evidence(name, objects, decide(described, *size), regions, vectors)
