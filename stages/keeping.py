"""Whether the stages keep the default method's whitened maps."""

import shutil

from rcnn.pipeline.cluster.address import cluster_address
from rcnn.pipeline.data.records import load_records
from rcnn.pipeline.detection.rules import BackboneIdentity
from rcnn.pipeline.networks.device import choose_hardware
from rcnn.pipeline.networks.whitened import Keeping
from rcnn.pipeline.settings import Settings
from rcnn.stages import paths


def project_keeping(settings: Settings) -> Keeping | None:
    """None, and the folder is freed, for a paper's method, on a disk with little room, and with a
    cluster, whose nodes only read the project."""
    resolution = BackboneIdentity.model_validate_json(paths.BACKBONE.read_bytes()).resolution
    if resolution and not cluster_address(settings.cluster):
        keeping = Keeping(paths.WHITENED, paths.MAPS_KEY.read_text("utf-8"))
        cells = {r.sha256: resolution.cells(r.width, r.height) for r in load_records(paths.IMAGES)}
        if keeping.make_room(cells, choose_hardware(settings.device, settings.precision)):
            return keeping
    shutil.rmtree(paths.WHITENED, ignore_errors=True)
    return None
