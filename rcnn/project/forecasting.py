"""Saying at once that a run will take hours."""

from rcnn.pipeline.data.problems import plural
from rcnn.pipeline.disk import size_text
from rcnn.pipeline.files import read_json
from rcnn.pipeline.settings import Settings
from rcnn.pipeline.settings.papers import Paper
from rcnn.project.graph import STAGES
from rcnn.stages import paths

WARNED_STAGES = ("proposals", "maps", "finetune", "features")


def warn_of_hours(stage: str, settings: Settings) -> None:
    """Before a heavy stage of a paper's method, say so if an hour or more remains on the CPU."""
    if stage not in WARNED_STAGES or not isinstance(settings.chosen, Paper):
        return
    from rcnn.pipeline.papers.forecast import cpu_speed, feature_bytes, operations

    later = list(STAGES)[list(STAGES).index(stage) :]
    images = len(read_json(paths.IMAGES))
    work = operations(settings.chosen, images)
    hours = sum(work.get(name, 0) for name in later) / cpu_speed() / 3600
    if hours >= 1:
        rounded, size = int(float(f"{hours:.1g}")), feature_bytes(settings.chosen, images)
        disk = f" Its features may take {size_text(size)} of disk." if size else ""
        print(
            f"From here, {settings.method} needs roughly {plural(rounded, 'hour')} on this CPU, "
            f"and far less on a GPU.{disk} The settings in rcnn's experiments/laptop.yaml take "
            "minutes. Ctrl-C loses no work.",
            flush=True,
        )
