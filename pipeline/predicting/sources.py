"""The files that the SOURCEs name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rcnn.pipeline.data.images import find_images, is_image
from rcnn.pipeline.predicting.video import is_video

DRAWN = ".detections"  # so named, a picture neither replaces an image nor gets labels


@dataclass(frozen=True)
class Sources:
    files: list[Path]  # as the user would name them
    root: str  # the deepest folder that holds all the SOURCEs

    @property
    def videos(self) -> list[Path]:
        return list(filter(is_video, self.files))

    def name(self, file: Path) -> str:
        """A file's path from the root, which is also its path in a folder of outputs."""
        return os.path.relpath(file, self.root)


def find_sources(given: Sequence[Path], videos_in_folders: bool = True) -> Sources:
    """Files as given, and those anywhere below each folder, sorted; each once."""

    def is_wanted(name: str) -> bool:
        file = Path(name)
        is_media = is_image(file.name) or (videos_in_folders and is_video(file))
        return is_media and not file.stem.endswith(DRAWN)

    kinds = "images or videos" if videos_in_folders else "images; name any videos singly"
    files = find_images(given, is_wanted, kinds)
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in given]
    return Sources(files, os.path.commonpath(folders))
