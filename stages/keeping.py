"""Whether the stages keep the default method's whitened maps."""

from rcnn.pipeline.cluster.address import cluster_address
from rcnn.pipeline.networks.whitened import Keeping
from rcnn.pipeline.settings import Settings
from rcnn.stages import paths


def project_keeping(settings: Settings) -> Keeping | None:
    """Not with a cluster, whose nodes only read the project."""
    if settings.method != "frugal_rcnn" or cluster_address(settings.cluster):
        return None
    return Keeping(paths.WHITENED, paths.MAPS_KEY.read_text("utf-8"))
