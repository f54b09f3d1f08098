"""Plain values: how they are shown, and values that are a little different."""

from __future__ import annotations

import copy
import datetime
import itertools
import numbers
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from . import boot

_SCALARS = (str, bytes, numbers.Number, datetime.date, datetime.timedelta, type(None))
_COLLECTIONS = (list, tuple, set, frozenset)
_MAX_DEPTH = 6
_MAX_MEMBERS = 6  # Of a collection, this many are varied.
_INCIDENTAL = re.compile(r" at 0x[0-9a-f]+|" + re.escape(boot.WORKSPACE + os.sep) + r"\w+")


def is_plain(value: object, depth: int = _MAX_DEPTH) -> bool:
    if isinstance(value, dict) and type(value) is dict:
        value = list(value.items())
    if isinstance(value, _COLLECTIONS) and type(value) in _COLLECTIONS:
        return depth > 0 and all(is_plain(member, depth - 1) for member in value)
    return isinstance(value, _SCALARS)


def shown(value: Any, depth: int = 2) -> str:
    """As `repr`, but alike in every process, and without running an object's own code."""
    kind = type(value)
    if issubclass(kind, (*_SCALARS, range)):
        text = repr(value)
    elif issubclass(kind, dict) and depth > -_MAX_DEPTH:
        pairs = (f"{shown(key, depth - 1)}: {shown(part, depth - 1)}" for key, part in dict.items(value))
        text = "{" + ", ".join(pairs) + "}"
    elif issubclass(kind, _COLLECTIONS) and depth > -_MAX_DEPTH:
        base = next(each for each in _COLLECTIONS if issubclass(kind, each))
        parts = [shown(member, depth - 1) for member in base.__iter__(value)]
        opening, closing = "[]" if base is list else "()" if base is tuple else "{}"
        text = opening + ", ".join(sorted(parts) if opening == "{" else parts) + closing
    else:
        state = _state(value).items() if depth > 0 else ()
        text = f"{kind.__name__}({', '.join(f'{name}={shown(part, depth - 1)}' for name, part in state)})"
    return _INCIDENTAL.sub("", text)


def _state(value: object) -> dict[str, object]:
    if isinstance(value, (type, type(os))):
        return {}
    slots = (slot for kind in type(value).__mro__ for slot in vars(kind).values())
    state = {}
    for slot in slots:
        try:
            if type(slot).__name__ == "member_descriptor" and not slot.__name__.startswith("__"):
                state[slot.__name__] = slot.__get__(value)
            elif type(slot).__name__ == "getset_descriptor" and slot.__name__ == "__dict__":
                state.update(slot.__get__(value))
        except AttributeError:
            continue
    return state


def variants(value: object, depth: int = 3) -> list[object]:
    """Other values of the same type, the nearest first."""
    seen, found = {shown(value)}, []
    for variant in _variants(value, depth) if depth else ():
        if (text := shown(variant)) not in seen:
            seen.add(text)
            found.append(variant)
    return found


def _variants(value: Any, depth: int) -> Iterator[object]:
    kind = type(value)
    if kind is bool:
        yield not value
    elif isinstance(value, numbers.Number) and kind.__module__ in ("builtins", "decimal", "fractions"):
        if kind is float:
            yield value * 1.0001  # type: ignore[operator]
        yield from (value + 1, value - 1, -value, value * 0, value * 2, value * 3 + 2, value * 10 + 1)  # type: ignore[operator]
    elif isinstance(value, (datetime.date, datetime.timedelta)):
        if isinstance(value, datetime.timedelta) or 3 < value.year < 9990:
            yield from (value + datetime.timedelta(days) for days in (1, -1, 7, 31, -366, 400))
    elif kind is str:
        yield from _edits(value)
    elif kind is bytes:
        yield from (text.encode("latin-1", "replace") for text in _edits(value.decode("latin-1")))
    elif kind is dict:
        yield from _in_turn(
            [{**value, key: part} for part in variants(value[key], depth - 1)] for key in _spread(list(value))
        )
        yield from (dict(list(value.items())[:-1]), {})
    elif kind in _COLLECTIONS:
        members = list(value)
        yield from _in_turn(
            [kind([*members[:at], part, *members[at + 1 :]]) for part in variants(members[at], depth - 1)]
            for at in _spread(list(range(len(members))))
            if kind in (list, tuple) or isinstance(members[at], _SCALARS)
        )
        yield from map(kind, (members[:-1], members + (members[-1:] or [0]), members[::-1], []))
    elif state := {name: part for name, part in _state(value).items() if is_plain(part)}:
        for changed in variants(state, depth):
            try:
                twin = copy.copy(value)
            except Exception:
                return
            if isinstance(changed, dict) and twin is not value:
                for name, part in changed.items():
                    object.__setattr__(twin, name, part)
                yield twin


def _spread(keys: list[Any]) -> list[Any]:
    half = _MAX_MEMBERS // 2
    return keys if len(keys) <= _MAX_MEMBERS else keys[:half] + keys[-half:]


def _in_turn(lists: Iterable[list[object]]) -> Iterator[object]:
    return (one for row in itertools.zip_longest(*lists) for one in row if one is not None)


def _edits(text: str) -> Iterator[str]:
    middle = len(text) // 2
    yield from (text + "x", "x" + text, text[:middle] + "x" + text[middle + 1 :], text[:-1], text[1:])
    yield from (text[:middle] + mark + text[middle:] for mark in " -1")
    yield from (text[:-1] + mark for mark in "x7")
    yield from (text + mark for mark in ("1", ".", " x", ","))
    yield from (text.swapcase(), " " + text + " ", text + text, "")
