"""`rcnn suggest`: which images to label next."""

import json
from itertools import islice
from pathlib import Path

import click


@click.command("suggest", context_settings={"show_default": True})
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--count", "-n", type=click.IntRange(1), default=100, help="How many to list.")
@click.option("--json", "as_json", is_flag=True, help="Also say what each image is worth, and why.")
@click.option("--weights", type=click.Path(), help="A folder with the backbone's weights.")
def command(model: Path, folder: Path, count: int, as_json: bool, weights: str | None) -> None:
    """List the images of FOLDER that would teach MODEL most, best first.

    Copies count once, and images that the model's project already has are left out. An unreadable
    image is named, the rest are done, and the exit status is 1.
    """
    from rcnn.detector import Detector
    from rcnn.pipeline.data.problems import FileError, plural
    from rcnn.pipeline.data.records import load_records
    from rcnn.pipeline.errors import InputError
    from rcnn.pipeline.fingerprint import file_digest
    from rcnn.pipeline.learning.suggesting import glimpse, suggest
    from rcnn.pipeline.memory import keep_freed_memory
    from rcnn.pipeline.parallel import progress
    from rcnn.pipeline.predicting.sources import find_sources
    from rcnn.project.locating import model_file
    from rcnn.stages import paths

    images = find_sources([folder], videos_in_folders=False).files
    records = model_file(model).absolute().parent.parent / paths.IMAGES
    known = {record.sha256 for record in load_records(records)} if records.is_file() else set()
    by_content = {file_digest(p) if p.is_file() else str(p): p for p in reversed(images)}
    new = sorted(path for content, path in by_content.items() if content not in known)
    if passed := len(images) - len(new):
        click.echo(f"Left out {plural(passed, 'image')}: copies, or in the project.", err=True)
    keep_freed_memory()
    detector = Detector.load(model, weights=weights)

    looks, seen = detector.finder.stream(((path, None) for path in new), len(new)), {}
    for path, look in zip(new, progress(looks, "Looking", len(new)), strict=True):
        if isinstance(look, FileError):
            click.echo(f"Skipped {look}", err=True)
        else:
            seen[path] = glimpse(look.photo.reduced().pixels, look.described, look.found)
    names = list(map(str, seen))
    rows = [
        {"image": names[place], "worth": round(worth, 6), "classes": classes}
        for place, worth, classes in islice(suggest(list(seen.values()), detector.examples), count)
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        click.echo("".join(f"{row['image']}\n" for row in rows), nl=False)
    if failed := len(new) - len(seen):
        raise InputError(f"{plural(failed, 'image')} could not be read; see above.")
