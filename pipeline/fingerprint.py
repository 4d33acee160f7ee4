"""Which of our source files a module runs, and hashes that change when they do."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import rcnn

TEMPLATES = (".html", ".css")


def digest(*ingredients: object) -> str:
    """A hash of arrays, and of values that JSON can hold."""
    text = json.dumps(ingredients, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*modules: str) -> str:
    """A hash of the modules' code and of all of ours that they import, wherever it is installed."""
    return digest({name: _source(file) for name, file in source_files(*modules).items()})


def source_files(*modules: str) -> dict[str, Path]:
    """The files of the modules and of all of ours that they import, by sorted module name.

    Imports inside functions count. Those under `TYPE_CHECKING` do not. The templates of a
    module `page` count too: `page.html`, `page.PART.html` and the like, beside it.
    """
    found: dict[str, Path] = {}
    waiting = list(modules)
    while waiting:
        if (name := waiting.pop()) not in found and (file := _locate(name)):
            found[name] = file
            found |= {f"{name}:{template.name}": template for template in _templates(file)}
            waiting += [name.rpartition(".")[0], *_imported_by(file)]
    return dict(sorted(found.items()))


@cache
def _locate(name: str) -> Path | None:
    """A module's file, found without running any; None if it is no module of ours."""
    package, *parts = name.split(".")
    if package != "rcnn":
        return None
    bases = [Path(root, *parts) for root in rcnn.__path__]
    files = [file for base in bases for file in (base / "__init__.py", Path(f"{base}.py"))]
    # Comparing names keeps the class `Store` from finding store.py where case is ignored.
    return next((f for f in files if f.is_file() and f.name in os.listdir(f.parent)), None)


@cache
def _templates(module: Path) -> list[Path]:
    return [file for file in module.parent.glob(f"{module.stem}.*") if file.suffix in TEMPLATES]


@cache
def _source(file: Path) -> str:
    return file.read_text("utf-8")


@cache
def _imported_by(file: Path) -> list[str]:
    return list(_imports(ast.parse(_source(file))))


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield str(node.module)
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imports(child)
