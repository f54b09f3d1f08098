"""A quick yes for the plain JSON Schemas that most tools have, which spares loading a validator.

It may say no to a value that fits, and never says yes to one that does not.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Test = Callable[[Any], bool]

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
    "array": (list,),
    "object": (dict,),
}
_UNDERSTOOD = frozenset(
    {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}
    | {"title", "description", "default", "examples", "format", "$schema", "$defs"}  # these constrain nothing
)


def surely_fits(schema: object) -> Test:
    try:
        return _compile(schema)
    except (TypeError, KeyError, AttributeError, RecursionError):  # malformed, as the validator will say
        return lambda value: False


def _compile(schema: Any) -> Test:
    if isinstance(schema, bool):
        return lambda value: schema
    if not schema.keys() <= _UNDERSTOOD or "draft-03" in schema.get("$schema", ""):
        return lambda value: False
    named = schema.get("type", list(_TYPES))
    kinds = {kind for name in ([named] if isinstance(named, str) else named) for kind in _TYPES[name]}
    words = {word for word in schema["enum"] if type(word) is str} if "enum" in schema else None
    choices = [_compile(choice) for choice in schema["anyOf"]] if "anyOf" in schema else None
    fields = {name: _compile(field) for name, field in schema.get("properties", {}).items()}
    required = set(schema.get("required", ()))
    other, item = _compile(schema.get("additionalProperties", True)), _compile(schema.get("items", True))

    def fits(value: Any) -> bool:
        kind = type(value)
        if kind not in kinds or (words is not None and not (kind is str and value in words)):
            return False
        if choices is not None and not any(choice(value) for choice in choices):
            return False
        if kind is dict:
            return required <= value.keys() and all(fields.get(k, other)(v) for k, v in value.items())
        return kind is not list or all(map(item, value))

    return fits
