"""The parameters as users see them: a commented file, and complaints that name the key."""

import difflib
import json
import textwrap
from collections.abc import Iterator
from functools import cache, reduce
from typing import Any

from pydantic import ValidationError

from rcnn.pipeline.errors import InputError
from rcnn.pipeline.settings import Settings

Schema = dict[str, Any]

KINDS = {
    "integer": "a whole number",
    "number": "a number",
    "string": "text (in quotes if it looks like a number)",
    "null": "null",
    "boolean": "true or false",
}
BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "over",
    "maximum": "up to",
    "exclusiveMaximum": "under",
}


@cache
def schemas() -> dict[str, Schema]:
    """The JSON schema of every block and parameter by dotted key, in the file's order."""
    root = Settings.model_json_schema()

    def walk(block: Schema, prefix: str) -> Iterator[tuple[str, Schema]]:
        for name, schema in block["properties"].items():
            if "$ref" in schema:
                schema = root["$defs"][schema["$ref"].rpartition("/")[2]] | schema
            yield prefix + name, schema
            if "properties" in schema:
                yield from walk(schema, f"{prefix}{name}.")

    return dict(walk(root, ""))


def allowed(schema: Schema) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(allowed, schema["anyOf"]))
    if "properties" in schema:
        return f"a block of indented keys ({', '.join(schema['properties'])})"
    if "items" in schema:
        most = f" of at most {schema['maxItems']}" if "maxItems" in schema else ""
        return f"a list{most} in [brackets], each {allowed(schema['items'])}"
    if choices := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return " | ".join(choices)
    bounds = [f"{word} {schema[key]:,}" for key, word in BOUNDS.items() if key in schema]
    return " ".join([KINDS[schema["type"]], *bounds])


def default_text() -> str:
    """`params.yaml` with every key at its default."""
    lines = ["# Edit, then run `dvc repro` or `rcnn train`. Only the stages affected run again."]
    defaults = Settings()
    for key, schema in schemas().items():
        *blocks, name = key.split(".")
        comment = schema["description"]
        if "properties" in schema:
            text = f"{name}:  # {comment}"
            lines += [""] * (not blocks)
        else:
            if len(schema.get("enum", ())) > 1 and len(allowed(schema)) < 60:
                comment += f" ({allowed(schema)})"
            value = reduce(getattr, key.split("."), defaults)
            text = f"{name}: {value if isinstance(value, str) else json.dumps(value)}  # {comment}"
        lines.append(textwrap.indent(text, "  " * len(blocks)))
    return "\n".join([*lines, ""])


def unknown_key(key: str) -> str:
    """A sentence on a key that is no parameter, with the likeliest one meant."""
    if key in schemas():
        return f"{key} must be written as indented blocks, one name to a line."
    known = {name.lower(): name for name in schemas()}
    close = [name for name in known if name.endswith(f".{key.lower()}")]
    close = close or difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8)
    block = key
    while block and "properties" not in schemas().get(block, {}):
        block = block.rpartition(".")[0]
    names = schemas()[block]["properties"] if block else Settings.model_fields
    guess = f" Did you mean {' or '.join(known[name] for name in close)}?" if close else ""
    return f"{key} is not a parameter.{guess} {block or 'The top level'} has: {', '.join(names)}."


def validate(values: object, source: str) -> Settings:
    """Check all values, or raise one error that lists each fault; `source` says whose they are."""
    try:
        settings = Settings.model_validate(_over(Settings().model_dump(), values))
    except ValidationError as error:
        faults = dict.fromkeys(_fault(item) for item in error.errors())
        raise InputError("\n".join(f"{source}: {fault}" for fault in faults)) from None
    if conflicts := list(settings.conflicts()):
        raise InputError("\n".join(f"{source}: {conflict}" for conflict in conflicts))
    return settings


def _over(defaults: object, values: object) -> object:
    """The values, with the defaults for what they leave out; each method has its own."""
    if not (isinstance(defaults, dict) and isinstance(values, dict)):
        return values
    return defaults | {key: _over(defaults.get(key), value) for key, value in values.items()}


def _fault(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] in ("extra_forbidden", "invalid_key"):
        return unknown_key(key)
    while key and key not in schemas():  # pydantic appends the member of a union that it tried
        key = key.rpartition(".")[0]
    found = "nothing" if error["input"] is None else textwrap.shorten(repr(error["input"]), 60)
    return f"{key} must be {allowed(schemas()[key])}; found {found}."
