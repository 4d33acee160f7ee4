"""`rcnn propose`: write Selective Search boxes for images."""

import json
from pathlib import Path

import click

from rcnn.pipeline.files import replacing
from rcnn.pipeline.proposals.modes import MODES

EARLIER_OUTPUT = rb'\{(\}|"[^"]*":\[\[\d)'


@click.command("propose", context_settings={"show_default": True})
@click.argument(
    "sources", metavar="IMAGE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The JSON file to write.",
)
@click.option(
    "--mode", type=click.Choice(list(MODES)), default="fast", help="Later ones find more, slower."
)
@click.option(
    "--max-boxes", type=click.IntRange(min=1), default=2000, metavar="N", help="Most per image."
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="S", help="Reorders close calls."
)
def command(sources: tuple[Path, ...], output: Path, mode: str, max_boxes: int, seed: int) -> None:
    """Find boxes that may hold an object; no model is needed.

    Each IMAGE is a file or a folder of images. The output is {path: [[x1, y1, x2, y2], ...]},
    best first, in zero-based pixel edges of the upright image.
    """
    from rcnn.commands.outputs import output_file
    from rcnn.pipeline.data.images import find_images
    from rcnn.pipeline.data.photos import as_photo
    from rcnn.pipeline.parallel import progress, thread_map
    from rcnn.pipeline.proposals.fractions import search_in_pixels

    paths = find_images(sources)
    target = output_file(output, paths, EARLIER_OUTPUT)

    def entry(path: Path) -> str:
        boxes = search_in_pixels(as_photo(path), mode, max_boxes, seed)
        return f"{json.dumps(str(path))}: {json.dumps(boxes.astype(int).tolist())}"

    # An image at a time, so that memory does not grow with their number.
    with replacing(target) as temporary, temporary.open("w", newline="\n") as file:
        for i, line in enumerate(progress(thread_map(entry, paths), "Proposing", len(paths))):
            file.write((",\n" if i else "{\n") + line)
        file.write("\n}\n")
    click.echo(f"Wrote proposals for {len(paths)} image{'s' * (len(paths) > 1)} to {output}")
