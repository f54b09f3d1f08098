"""The second reading of a call's arguments.

Some clients send numbers, lists and objects as JSON text, and the official Python SDK takes them for what the
tool's schema says they are.
"""

from __future__ import annotations

from collections.abc import Iterator

from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import wire

_MAX_DEPTH = 32
_MAX_CHOICES = 64
_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object", type(None): "null"}


def decoded(args: Json, schema: Json) -> Json:
    """The arguments as such a server reads them."""
    read = _read(args, [schema], schema, _MAX_DEPTH)
    return read if isinstance(read, dict) else args


def _read(value: object, schemas: list[Json], root: Json, depth: int) -> object:
    if not (schemas and depth and isinstance(value, str | list | dict)):
        return value
    choices = list(_choices(schemas, root))
    if isinstance(value, str):
        value = _parsed(value, choices)
    if isinstance(value, list):
        items = _inner([choice.get("items") for choice in choices])
        return [_read(item, items, root, depth - 1) for item in value]
    if isinstance(value, dict):
        return {key: _read(item, _of_field(key, choices), root, depth - 1) for key, item in value.items()}
    return value


def _parsed(text: str, choices: list[Json]) -> object:
    listed = (choice.get("type") for choice in choices)
    types = [name for each in listed for name in (each if isinstance(each, list) else [each]) if name]
    if types and all(name in ("string", "null") for name in types) and "string" in types:
        return text
    value = wire.parse_lenient(text.lower() if text in ("True", "False") else text)
    kind = _TYPES.get(type(value)) if value is not None or text == "null" else None
    if kind in ("array", "object"):
        return value
    return value if kind and types and "string" not in types else text


def _of_field(key: str, choices: list[Json]) -> list[Json]:
    return _inner(
        [wire.part(each, "properties").get(key, each.get("additionalProperties")) for each in choices]
    )


def _inner(schemas: list[object]) -> list[Json]:
    return [schema for schema in schemas if isinstance(schema, dict)]


def _choices(schemas: list[Json], root: Json) -> Iterator[Json]:
    """These schemas, and those that they offer or refer to."""
    waiting = list(schemas)
    for _ in range(_MAX_CHOICES):
        if not waiting:
            return
        yield (schema := waiting.pop())
        for keyword in ("anyOf", "oneOf", "allOf"):
            waiting += _inner(schema[keyword]) if isinstance(schema.get(keyword), list) else []
        if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
            target = root
            for name in reference.split("/")[1:]:
                target = wire.part(target, name)
            waiting.append(target)
