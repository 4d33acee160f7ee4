"""The file that describes a YOLO data set: Ultralytics' data.yaml or Darknet's obj.data."""

import math
import os
import re
from dataclasses import dataclass, field
from typing import Any

from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.limits import MAX_NESTING, MAX_YAML_BYTES
from rcnn.pipeline.data.lookup import role, suffix
from rcnn.pipeline.data.problems import FileError, Level
from rcnn.pipeline.data.raw import ClassList
from rcnn.pipeline.data.text import peek, quote, read_lines, read_text, scalar, tidy

_NAMES = re.compile(rb"(^|[{,\r])\s*[\"']?(names|nc)[\"']?\s*[:=]", re.MULTILINE)
_NULL = ("", "~", "null", "None")


@dataclass(frozen=True)
class Settings:
    file: str = ""
    classes: ClassList | None = None
    splits: dict[str, list[str]] = field(default_factory=dict)  # folders, images or lists
    keypoint_values: int = 0  # how many numbers follow each box


def is_settings(file: str, alone: bool) -> bool:
    if suffix(file) not in (".yaml", ".yml", ".data"):
        return False
    named = os.path.basename(file).lower() in ("data.yaml", "obj.data")
    return alone or named or bool(_NAMES.search(peek(file, 2**14)))


def read_settings(folder: Folder, file: str) -> Settings:
    folder.settings.add(file)
    if suffix(file) == ".data":
        pairs = (line.partition("=") for _, line in read_lines(file, folder.report))
        content = {key: value.strip() for key, _, value in pairs}
        content = {key: value for key, value in content.items() if key.strip() != "eval"}
    else:
        content = _load_yaml(folder, file)
    content = {scalar(key).strip().lower(): v for key, v in content.items() if v not in _NULL}
    root = scalar(content.get("path"))
    splits: dict[str, list[str]] = {}
    for key in sorted(filter(role, content), key=lambda key: role(key) != "train"):
        given = content[key] if isinstance(content[key], list) else [content[key]]
        try:
            paths = [_resolve(folder, file, key, root, path) for path in given]
        except FileError as error:
            # Exports name a test folder whether or not they made one.
            level: Level = "warning" if role(key) == "test" and splits else "error"
            folder.report.add(level, "split not found", error.reason, file)
            continue
        if paths in splits.values():
            folder.report.add("note", "repeated split", f"{key} repeats another split.", file)
        else:
            splits[key] = paths
    folder.report.stop_on_errors()
    return Settings(file, _classes(folder, file, content), splits, _keypoints(file, content))


def _load_yaml(folder: Folder, file: str) -> dict:
    from ruamel.yaml import YAML, YAMLError  # slow to import, and only this format needs it

    text = read_text(file, folder.report, MAX_YAML_BYTES)
    yaml = YAML(typ="base", pure=True)  # every value stays text: a class may be `no` or `010`
    yaml.max_depth = MAX_NESTING
    try:
        content = yaml.load(text)
    except (YAMLError, RecursionError, TypeError, ValueError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        reason = (getattr(error, "problem", None) or str(error)).split("\n")[0][:200]
        place = f"line {mark.line + 1}" if mark else ""
        raise FileError(file, f"is not valid YAML ({reason}).", place) from None
    if not isinstance(content, dict):
        raise FileError(file, "expected the keys train, val and names.")
    return content


def _resolve(folder: Folder, file: str, key: str, root: str, path: Any) -> str:
    """A path tried under `root`, then with ever less of its start.

    It starts from the file's folder, or else from DATA, as those in Darknet's cfg/obj.data do.
    """
    if not isinstance(path, str):
        raise FileError(file, f"{key} must be a path or a list of paths; found {quote(path)}.")
    path, root = (os.path.expanduser(p.strip().replace("\\", "/")) for p in (path, root))
    parts = [part for part in path.split("/") if part not in ("", ".")]
    # Roboflow's ../train/images lies beside the file, whatever else lies above it.
    inside = [part for part in parts if part != ".."]
    options = [os.path.join(root, path), path] if root else [path]
    options.insert(len(options) - 1, "/".join(inside))
    least = 2 if len(inside) > 1 and inside[-1].lower() == "images" and role(inside[-2]) else 1
    options += ["/".join(inside[start:]) for start in range(1, len(inside) - least + 1)][-8:]
    if parts == [".."] * len(parts):
        options = [os.path.join(root, path)]
    starts = os.path.dirname(file), folder.base
    tried = [os.path.normpath(os.path.join(start, o)) for start in starts for o in options]
    tried = list(dict.fromkeys(tried))
    if found := next(filter(os.path.exists, tried), None):
        return found
    raise FileError(file, f"{key}: {path} was not found; tried {', '.join(tried)}.")


def _classes(folder: Folder, file: str, content: dict) -> ClassList | None:
    names = content.get("names")
    if names is None:
        return None
    if isinstance(names, str):
        return folder.read_class_list(_resolve(folder, file, "names", "", names))
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    if not all(re.fullmatch(r"\d{1,9}", scalar(i)) and scalar(name) for i, name in pairs):
        raise FileError(file, "names must be a list of class names, or a map from their indices.")
    count = scalar(content.get("nc"))
    if count not in ("", str(len(pairs))):
        message = f"nc is {count}, but names lists {len(pairs)}."
        folder.report.add("warning", "class count", message, file)
    pairs.sort(key=lambda pair: int(pair[0]))
    return ClassList(file, {str(int(index)): tidy(name) for index, name in pairs})


def _keypoints(file: str, content: dict) -> int:
    shape = content.get("kpt_shape", ["0"])
    if not isinstance(shape, list) or not all(re.fullmatch(r"\d{1,4}", scalar(n)) for n in shape):
        raise FileError(file, f"kpt_shape must be like [17, 3]; found {quote(shape)}.")
    return math.prod(map(int, shape[:2]))
