"""Holding a value against a type annotation, as it is: `"5"` is no int, and neither is `True`."""

from __future__ import annotations

import operator
import re
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, get_args, get_origin

# Returns what the value should have been, in words that quote none of it, or None if it fits.
Validator = Callable[[Any], str | None]

# The attributes by which pydantic's `Field` and the annotated-types package state a constraint.
_CONSTRAINTS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "gt": ("above", operator.gt),
    "ge": ("at least", operator.ge),
    "lt": ("below", operator.lt),
    "le": ("at most", operator.le),
    "min_length": ("of a length of at least", lambda value, limit: len(value) >= limit),
    "max_length": ("of a length of at most", lambda value, limit: len(value) <= limit),
    "pattern": ("a match for", lambda value, pattern: re.search(pattern, value)),
}
_COLLECTIONS = (list, tuple, set, frozenset)


def resolve(hint: Any, namespace: dict[str, Any]) -> Any:
    """An annotation with its forward references looked up, or `Any` where they cannot be."""
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return typing.get_type_hints(holder, namespace, include_extras=True)["hint"]
    except Exception:  # such as a name imported only for type checkers
        return Any


def _anything(value: object) -> None:
    return None


def validator(hint: Any, building: dict[Any, Validator] | None = None) -> Validator:
    """A function that checks values. What it cannot understand, it lets pass."""
    building = {} if building is None else building
    origin, args = get_origin(hint), get_args(hint)
    if hint is None or hint is type(None):
        return lambda value: None if value is None else "None"
    if origin is Annotated:
        return constrained(validator(args[0], building), args[1:])
    if origin in (typing.Required, typing.NotRequired, typing.Final) or "ReadOnly" in repr(origin):
        return validator(args[0], building)
    if origin in (typing.Union, types.UnionType):
        return _any_of([validator(arg, building) for arg in args])
    if origin is Literal:
        wanted = f"one of {', '.join(map(repr, args))}"
        return lambda value: None if any(type(value) is type(a) and value == a for a in args) else wanted
    if isinstance(hint, typing.NewType):
        return validator(hint.__supertype__, building)
    if type(hint).__name__ == "TypeAliasType" or _is_typed_dict(hint):
        if hint not in building:  # it may refer to itself
            building[hint] = _anything
            is_alias = not isinstance(hint, type)
            building[hint] = validator(hint.__value__, building) if is_alias else _typed_dict(hint, building)
        return lambda value: building[hint](value)
    if isinstance(origin, type):
        return _generic(origin, args, building)
    return _instance(hint) if isinstance(hint, type) else _anything


def _is_typed_dict(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "__required_keys__")


def _instance(kind: type) -> Validator:
    if kind in (Any, object) or getattr(kind, "_is_protocol", False) or kind.__module__ == "typing":
        return _anything
    if _is_typed_dict(kind):
        kind = dict
    if kind in (int, float, complex):
        numbers = (int, float, complex)[: (int, float, complex).index(kind) + 1]
        wanted = "an integer" if kind is int else "a number"
        return lambda value: None if isinstance(value, numbers) and not isinstance(value, bool) else wanted
    # Some of pydantic's types, such as EmailStr, only describe a value of another class.
    if kind.__module__.startswith("pydantic") and not hasattr(kind, "model_fields"):
        return _anything
    return lambda value: None if isinstance(value, kind) else f"of type {kind.__name__}"


def _any_of(choices: list[Validator]) -> Validator:
    def check(value: object) -> str | None:
        wanted = []
        for choice in choices:
            if (one := choice(value)) is None:
                return None
            wanted.append(one)
        return " or ".join(wanted)

    return check


def _first(check: Validator, values: Iterable[Any], what: str) -> str | None:
    if check is not _anything:
        for value in values:
            if wanted := check(value):
                return f"{what} {wanted}"
    return None


def _generic(origin: type, args: tuple[Any, ...], building: dict[Any, Validator]) -> Validator:
    outer = _instance(origin)
    if origin is tuple and args and args[-1] is not Ellipsis:
        places = [validator(arg, building) for arg in args]

        def fixed(value: Any) -> str | None:
            if len(value) != len(places):
                return f"a tuple of {len(places)} items"
            wanted = (check(item) for check, item in zip(places, value, strict=True))
            return next((f"a tuple whose item {at} is {one}" for at, one in enumerate(wanted) if one), None)

        return lambda value: outer(value) or fixed(value)
    if issubclass(origin, abc.Mapping) and len(args) == 2 and not _is_typed_dict(origin):
        keys, items = (validator(arg, building) for arg in args)
        return lambda value: (
            outer(value)
            or _first(keys, value, "a mapping whose every key is")
            or _first(items, value.values(), "a mapping whose every value is")
        )
    if origin in (*_COLLECTIONS, abc.Sequence, abc.Set, abc.Collection, abc.Iterable) and args:
        item = validator(args[0], building)
        # An iterator would be used up by looking.
        return lambda value: (
            outer(value)
            or _first(item, value if isinstance(value, _COLLECTIONS) else (), "a list whose every item is")
        )
    return outer


def _typed_dict(hint: Any, building: dict[Any, Validator]) -> Validator:
    namespace = getattr(sys.modules.get(hint.__module__), "__dict__", {})
    hints = {name: resolve(field, namespace) for name, field in hint.__annotations__.items()}
    fields = {name: validator(field, building) for name, field in hints.items()}
    # With postponed annotations, `__required_keys__` does not see `NotRequired`.
    required = [
        name
        for name, field in hints.items()
        if get_origin(field) is typing.Required
        or (name in hint.__required_keys__ and "NotRequired" not in str(hint.__annotations__[name]))
    ]

    def check(value: object) -> str | None:
        if not isinstance(value, dict):
            return "of type dict"
        for name in required:
            if name not in value:
                return f"a dict with the key `{name}`"
        for name, field in fields.items():
            if name in value and (wanted := field(value[name])):
                return f"a dict whose `{name}` is {wanted}"
        return None

    return check


def constrained(inner: Validator, marks: Iterable[Any]) -> Validator:
    limits = [
        (f"{words} {limit}", holds, limit)
        for outer in marks
        for mark in getattr(outer, "metadata", None) or (outer,)
        if type(mark).__module__.startswith(("annotated_types", "pydantic"))
        for name, (words, holds) in _CONSTRAINTS.items()
        if (limit := getattr(mark, name, None)) is not None
    ]

    def check(value: object) -> str | None:
        if (wanted := inner(value)) or value is None:
            return wanted
        return next((words for words, holds, limit in limits if not holds(value, limit)), None)

    return check if limits else inner
