"""`rcnn store`: the size of the store, and pruning it."""

from collections import Counter
from pathlib import Path

import click


@click.command("store")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The project whose store is meant, unless RCNN_STORE names one.",
)
@click.option(
    "--prune",
    "days",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="Remove what no run has used for this many days; 0 removes everything.",
)
def command(project: Path, days: float | None) -> None:
    """Show or prune the store of reusable results.

    Pruning is always safe, even during a run: what is needed again is computed again.
    """
    from rcnn.pipeline.disk import size_text
    from rcnn.pipeline.store import entries, prune
    from rcnn.project.params import project_store

    store = project_store(project)
    if days is not None:
        click.echo(f"Freed {size_text(prune(store, days))}")
    counts: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for kind, _, status in entries(store):
        counts[kind] += 1
        sizes[kind] += status.st_size
    click.echo(f"{store.resolve()}: {size_text(sizes.total())}")
    for kind, size in sizes.most_common():
        click.echo(f"  {kind:<10} {counts[kind]:>9,} entries  {size_text(size):>8}")
