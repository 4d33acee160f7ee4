"""Saying at once that a run will take hours."""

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
    from rcnn.pipeline.papers.forecast import cpu_speed, operations

    later = list(STAGES)[list(STAGES).index(stage) :]
    work = operations(settings.chosen, len(read_json(paths.IMAGES)))
    hours = sum(work.get(name, 0) for name in later) / cpu_speed() / 3600
    if hours >= 1:
        rounded = float(f"{hours:.1g}")
        print(
            f"From here, {settings.method} needs roughly {rounded:,.0f} hours on this "
            "CPU, and far less on a GPU. The settings in rcnn's experiments/laptop.yaml take "
            "minutes. Ctrl-C loses no work.",
            flush=True,
        )
