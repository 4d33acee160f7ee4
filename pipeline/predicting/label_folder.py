"""A folder of images, each with a label file beside it, for a labelling tool or for training."""

import io
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

from PIL import Image

from rcnn.pipeline.data.class_lists import is_class_list
from rcnn.pipeline.data.images import is_image, read_bytes
from rcnn.pipeline.data.lookup import fold
from rcnn.pipeline.data.problems import FileError, some
from rcnn.pipeline.files import write_bytes, write_text
from rcnn.pipeline.predicting import label_files
from rcnn.pipeline.predicting.classes import match_classes
from rcnn.pipeline.predicting.existing import survey
from rcnn.pipeline.predicting.running import Log, Result
from rcnn.pipeline.predicting.sources import Sources
from rcnn.pipeline.predicting.video import is_video


class LabelFolder:
    """An image that lies in the folder is labelled there; any other is copied in.

    No file is replaced. Tools pair labels and images by stem, so each image needs its own.
    """

    def __init__(self, folder: Path, format: str, sources: Sources, log: Log) -> None:
        self._folder, self._format, self._sources, self._log = (
            folder.resolve(),
            format,
            sources,
            log,
        )
        self._suffix = label_files.SUFFIXES[format]
        self._existing = survey(self._folder, format)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for file in self._existing.files:
            if is_image(file) or file.lower().endswith(self._suffix):
                self._by_stem[_stem(file)].append(file)
        self._listed = {os.path.dirname(f) for f in self._existing.files if is_class_list(f)}

    def unlabelled(self) -> list[Path]:
        """The sources that still need labels; the log hears of the rest."""
        files = []
        for file in self._sources.files:
            try:
                if is_image(file.name) and self._is_labelled(self._place(file)):
                    self._log.counts["kept"] += 1
                else:
                    files.append(file)
            except FileError as error:
                self._log.fail(error)
        return files

    def write(self, results: Iterable[Result], classes: Sequence[str]) -> None:
        indices = self._indices(classes)
        for result in results:
            data = None if is_image(result.file.name) else _as_jpeg(result)
            image = self._place(result.file, data, result.frame.number if result.frame else 0)
            if self._is_labelled(image):
                self._log.counts["kept"] += 1
                continue
            if not image.exists():
                write_bytes(image, data or read_bytes(result.file))
                self._by_stem[_stem(image)].append(str(image))
            size = result.size
            if self._format == "yolo":
                self._list_classes(image.parent, indices)
                text = label_files.yolo_text(result.found, indices, *size)
            elif self._format == "voc":
                text = label_files.voc_text(result.found, image.name, *size)
            else:
                text = label_files.labelme_text(result.found, image.name, *size)
            write_text(image.with_suffix(self._suffix), text)

    def _indices(self, classes: Sequence[str]) -> dict[str, str]:
        """Each class's index: in the folder's own list if it has one, else in the model."""
        if not (declared := self._existing.classes):
            return {name: str(index) for index, name in enumerate(classes)}
        indices, absent = match_classes(classes, {n: i for i, n in declared.names.items()})
        if absent:
            reason = f"lacks the model's {some(absent, 20)}; add each at its end, on a line."
            raise FileError(declared.file, reason)
        return indices

    def _list_classes(self, folder: Path, indices: Mapping[str, str]) -> None:
        """labelImg looks for the list beside each label file."""
        if str(folder) not in self._listed:
            self._listed.add(str(folder))
            if declared := self._existing.classes:
                write_bytes(folder / os.path.basename(declared.file), read_bytes(declared.file))
            else:
                write_text(folder / "classes.txt", "".join(f"{name}\n" for name in indices))

    def _is_labelled(self, image: Path) -> bool:
        return (
            str(image) in self._existing.labelled
            or not all(map(is_image, self._by_stem.get(_stem(image), ())))
            or os.path.lexists(image.with_suffix(self._suffix))
        )

    def _place(self, file: Path, data: bytes | None = None, frame: int = 0) -> Path:
        """Where an image lies in the folder, or is to. `data` is a JPEG that stands for it."""
        if data:
            ending = f"_{frame:06}.jpg" if is_video(file) else f"{file.suffix}.jpg"
            wanted = self._inside(file) or self._folder / self._sources.name(file)
            return self._free(wanted.with_name(file.stem + ending), data)
        if not (image := self._inside(file)):
            return self._free(self._folder / self._sources.name(file), file)
        namesakes = [f for f in self._by_stem.get(_stem(image), ()) if is_image(f)]
        if str(image) not in self._existing.labelled and (
            len(namesakes) > 1 or self._is_reserved(image)
        ):
            labels = image.with_suffix(self._suffix).name
            raise FileError(file, f"{labels} would not be read as its labels alone; rename it.")
        return image

    def _inside(self, file: Path) -> Path | None:
        """The file's path through the folder, if the folder holds it."""
        for path in Path(os.path.abspath(file)), file.parent.resolve() / file.name:
            if path.is_relative_to(self._folder):
                return path
        return None

    def _free(self, wanted: Path, content: Path | bytes) -> Path:
        """The first of NAME, NAME-2, NAME-3 whose stem is unused, or is that of an earlier copy."""

        def is_free(path: Path) -> bool:
            if not (taken := self._by_stem.get(_stem(path))):
                return not os.path.lexists(path) and not self._is_reserved(path)
            if list(filter(is_image, taken)) != [str(path)] or not path.is_file():
                return False
            return read_bytes(path) == (
                read_bytes(content) if isinstance(content, Path) else content
            )

        paths = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
        return next(filter(is_free, paths))

    def _is_reserved(self, image: Path) -> bool:
        """As classes.jpg is, whose YOLO labels would be taken for the class list."""
        return is_class_list(image.stem + self._suffix)


def _stem(path: str | Path) -> str:
    """The path without its suffix, as a file system that ignores letter case sees it."""
    return fold(os.path.splitext(path)[0])


def _as_jpeg(result: Result) -> bytes:
    """For a frame, or an image whose name does not say that it is one."""
    buffer = io.BytesIO()
    Image.fromarray(result.pixels()).save(buffer, "JPEG", quality=95)
    return buffer.getvalue()
