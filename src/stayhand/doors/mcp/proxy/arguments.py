"""The proxy's own checks: a call's arguments against the schema that its server published."""

from __future__ import annotations

from collections.abc import Callable

from stayhand.calls.flow import key_for
from stayhand.core.errors import InputError
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json, check_arguments
from stayhand.core.verdicts import Check
from stayhand.doors.mcp.proxy import wire
from stayhand.recovery.schemas import UnusableSchema, violation


def with_key(args: Json, spec: ToolSpec, op: str) -> Json:
    """The arguments that the server gets: the operation's id is its key, unless the agent chose one."""
    name = spec.get("key_argument")
    return args if name is None else {**args, name: key_for(args.get(name), op)}


def checks(args: Json, schema: Json, keyed: Callable[[], Json]) -> list[Check]:
    """`keyed` gives the arguments with their key, which the schema may require."""
    try:
        check_arguments(args)
        problem = violation(schema, args) and violation(schema, keyed())
    except InputError as error:
        return [{"rule": "input", "decision": "block", "message": error.message}]
    except UnusableSchema:
        message = "The tool's input schema cannot be used, so the arguments are unchecked."
        return [{"rule": "schema", "decision": "ask", "message": message}]
    if not problem and _respelt(args, schema):
        problem = "a field's name differs from the schema's only in case or punctuation"
    if problem:
        message = f"The arguments do not fit the tool's schema: {problem}. Correct them and call again."
        return [{"rule": "schema", "decision": "block", "message": message}]
    return []


def _respelt(value: object, schema: Json) -> bool:
    """Go's JSON parser reads `Amount` as `amount`, which a rule on `amount` would never have seen."""
    if isinstance(value, list):
        items = wire.part(schema, "items")
        return bool(items) and any(_respelt(item, items) for item in value)
    if not isinstance(value, dict) or not (properties := wire.part(schema, "properties")):
        return False
    if unlisted := value.keys() - properties.keys():
        listed = set(map(wire.fold, properties)) - {""}
        if any(wire.fold(key) in listed for key in unlisted):
            return True
    return any(_respelt(item, wire.part(properties, key)) for key, item in value.items())
