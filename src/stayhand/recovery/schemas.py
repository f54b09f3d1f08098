"""Holding arguments and results against a tool's JSON Schema. Nothing is coerced, added or fetched."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from stayhand.core.text import visible
from stayhand.recovery.shapes import Test, surely_fits

_CACHED = 256
# A match cannot be interrupted, so a pattern is tried only on text too short to stall it. A repeated group
# can take exponential time, and anything else polynomial.
_LONGEST_MATCHED, _LONGEST_WITH_GROUPS = 256, 16
# By the schema's identity, which saves encoding it on every call. Holding the schema keeps its id in use.
_by_identity: dict[int, tuple[object, Test, str]] = {}


class UnusableSchema(Exception):
    """The schema is malformed, or refers to a document that it does not hold."""


def violation(schema: object, value: object) -> str | None:
    """How a value breaks a schema, in words that quote no value, or None if it fits.

    It raises `UnusableSchema` if it cannot tell. Do not change a schema after passing it here.
    """
    if not schema and schema is not False:
        return None
    try:
        _, fits, source = _prepared(schema)
        error = None if fits(value) else next(_compile(source).iter_errors(value), None)
    except Exception as cause:  # a stranger's schema can make the validator raise anything
        raise UnusableSchema(type(cause).__name__) from None
    return None if error is None else _describe(error)


def _prepared(schema: object) -> tuple[object, Test, str]:
    known = _by_identity.get(id(schema))
    if known is None:
        if len(_by_identity) >= _CACHED:
            _by_identity.clear()
        known = _by_identity[id(schema)] = (schema, surely_fits(schema), json.dumps(schema))
    return known


@lru_cache(maxsize=_CACHED)
def _compile(source: str) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    schema = json.loads(source)
    dialect = validators.validator_for(schema, Draft202012Validator)
    if isinstance(schema, dict):
        schema.pop("$schema", None)  # or a `$ref` to the root would switch back to the stock validator
    extend: Any = validators.extend
    # An empty registry retrieves nothing, so a `$ref` never reaches the network or the disk.
    return extend(dialect, {"pattern": _pattern})(schema, registry=Registry())


def _pattern(validator: object, pattern: str, value: object, schema: object) -> Iterator[Exception]:
    """What cannot be tried safely, or is ECMAScript that Python does not read, is left to the server."""
    repeats_groups = re.search(r"\)[*+{]", pattern) or len(re.findall(r"[*+]|,\d*}", pattern)) > 3
    if isinstance(value, str) and len(value) <= (
        _LONGEST_WITH_GROUPS if repeats_groups else _LONGEST_MATCHED
    ):
        try:
            found = re.search(pattern, value, re.ASCII)
        except re.error:
            return
        if not found:
            from jsonschema import ValidationError

            yield ValidationError("no match")


def _name(text: object) -> str:
    """A field's name if it looks like one: a sentence in its place could be an instruction."""
    name = str(text)
    return visible(name) if len(name) <= 40 and name.replace("-", "_").isidentifier() else "*"


def _describe(error: Any) -> str:
    path = ".".join(str(part) if isinstance(part, int) else _name(part) for part in error.absolute_path)
    where, keyword, wanted = f"`{path}`" if path else "the value", error.validator, error.validator_value
    if keyword == "required" and isinstance(wanted, list):
        missing = next(name for name in wanted if name not in error.instance)
        return f"`{path}{'.' if path else ''}{_name(missing)}` is missing"
    if keyword == "type":
        types = wanted if isinstance(wanted, list) else [wanted]
        return f"{where} must be of type {' or '.join(map(_name, types))}"
    if keyword in ("additionalProperties", "unevaluatedProperties"):
        return f"{where} has a field that the schema does not list"
    limit = f" of {wanted}" if type(wanted) in (int, float) else ""
    return f"{where} breaks the schema's `{_name(keyword or 'false')}`{limit}"
