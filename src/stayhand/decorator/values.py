"""Python values as JSON: exactly for arguments, and as a model would read them for results."""

from __future__ import annotations

import dataclasses
import datetime
import json
import os
from base64 import b64encode
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from types import SimpleNamespace
from typing import Any

from stayhand.core.errors import InputError
from stayhand.core.values import MAX_ARGUMENT_BYTES, MAX_DEPTH, MISSING, Json, too_deep
from stayhand.recovery.responses import body_of, is_response

SCALARS = frozenset({str, int, float, bool, type(None)})
# Packages whose values are wholly described by their text, such as a UUID or a URL.
_AS_TEXT = frozenset({"uuid", "ipaddress", "fractions", "pathlib", "zoneinfo", "yarl"})
_URLS = frozenset({"URL", "Url", "AnyUrl", "MultiHostUrl", "_BaseUrl", "_BaseMultiHostUrl", "NameEmail"})
_MAX_ITEMS = MAX_ARGUMENT_BYTES // 2

Place = tuple[str | int, ...]


class Unrepresentable(InputError):
    """A value that no person could be shown, and no rule could read."""


class Encoder:
    """Turns values into JSON. `types` collects what JSON loses, so values that differ never look alike."""

    __slots__ = ("_room", "secrets", "types")

    def __init__(self) -> None:
        self.types: list[str] = []
        self.secrets: list[str] = []  # the names under which a value of a secret type stands
        self._room = _MAX_ITEMS

    def encode(self, value: Any, place: Place) -> Any:
        kind = type(value)
        if kind in SCALARS:
            return value
        if len(place) > MAX_DEPTH:
            raise too_deep()
        if kind is list:
            return self._items(value, place)
        if kind is dict:
            return self._mapping(value, place)
        self._note(place, f"{kind.__module__.replace('__mp_main__', '__main__')}.{kind.__qualname__}")
        return self._other(value, place)

    def _note(self, place: Place, lost: object) -> None:
        self.types.append(f"{place!r} {lost}")

    def _spend(self, count: int) -> None:
        # Counted as it goes, since a small value can hold the same list a billion times.
        self._room -= count + 1
        if self._room < 0:
            raise InputError("TOO_LARGE", f"The arguments hold more than {_MAX_ITEMS:,} items. Send less.")

    def _items(self, items: Any, place: Place) -> list[Any]:
        self._spend(len(items))
        return [
            item if type(item) in SCALARS else self.encode(item, (*place, index))
            for index, item in enumerate(items)
        ]

    def _mapping(self, mapping: Mapping[Any, Any], place: Place) -> Any:
        self._spend(len(mapping))
        names = [key if type(key) is str else self._key(key, place) for key in mapping]
        if len(set(names)) < len(names):  # such as 1 and "1"
            self._note(place, "pairs")
            return self._items([list(pair) for pair in mapping.items()], place)
        return {
            name: item if type(item) in SCALARS else self.encode(item, (*place, name))
            for name, item in zip(names, mapping.values(), strict=True)
        }

    def _key(self, key: Any, place: Place) -> str:
        text, types = _alone(key)
        name = json.loads(text) if text.startswith('"') else text
        self._note((*place, name), f"key {types}")
        return str(name)

    def _other(self, value: Any, place: Place) -> Any:
        if isinstance(value, Enum):
            self._note(place, value.name)
            return self.encode(value.value, (*place, "value"))
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, int | float):
            return int.__int__(value) if isinstance(value, int) else float.__float__(value)
        if isinstance(value, Decimal):
            return self._decimal(value, place)
        if isinstance(value, bytes | bytearray):
            try:
                return value.decode()
            except UnicodeDecodeError:
                self._note(place, "base64")
                return b64encode(value).decode()
        if isinstance(value, datetime.datetime | datetime.time):
            self._note(place, f"{value.tzinfo} {value.fold}")
            return value.isoformat()
        if isinstance(value, datetime.date | datetime.timedelta | complex | range):
            return str(value)
        if isinstance(value, set | frozenset):
            self._spend(len(value))
            return self._items(sorted(value, key=_alone), place)
        if isinstance(value, Mapping):
            return self._mapping(value, place)
        if hasattr(value, "get_secret_value"):
            self.secrets.append(next(part for part in reversed(place) if isinstance(part, str)))
            return self.encode(value.get_secret_value(), (*place, "value"))
        if (fields := _fields(value)) is not None:
            # A model remembers which fields were given, and a PATCH may send only those.
            self._note(place, sorted(getattr(value, "__pydantic_fields_set__", ())))
            return self._mapping(fields, place)
        if isinstance(value, list | tuple | deque):
            return self._items(value, place)
        if is_text(value):
            return str(value)
        raise Unrepresentable(
            "BAD_INPUT",
            f"The argument `{place[0]}` holds a {type(value).__name__}, which cannot be checked or shown to "
            f'a person. Pass plain data, or declare the tool with context=["{place[0]}"] if it is not input.',
        )

    def _decimal(self, value: Decimal, place: Place) -> int | float | str:
        """A number where JSON holds it exactly, so that rules and caps can read it; else its digits."""
        if not value.is_finite():
            raise InputError("BAD_INPUT", "An argument is NaN or infinite. Send a number.")
        self._note(place, f"{value.is_signed()} {value.as_tuple().exponent}")
        if abs(value.adjusted()) < 300 and value == value.to_integral_value():
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else str(value)


def _alone(value: Any) -> tuple[str, list[str]]:
    encoder = Encoder()
    return json.dumps(encoder.encode(value, ("key",)), sort_keys=True, ensure_ascii=False), encoder.types


def is_text(value: object) -> bool:
    return isinstance(value, os.PathLike) or any(
        base.__module__.partition(".")[0] in _AS_TEXT or base.__name__ in _URLS
        for base in type(value).__mro__
    )


def _fields(value: Any) -> Json | None:
    """The fields of a record-like value: a dataclass, a pydantic or attrs model, or a named tuple."""
    if isinstance(value, type):
        return None
    if hasattr(value, "__pydantic_fields_set__"):
        return {**vars(value), **(value.__pydantic_extra__ or {}), **(value.__pydantic_private__ or {})}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    elif hasattr(type(value), "__attrs_attrs__"):
        names = [field.name for field in value.__attrs_attrs__]
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        names = list(value._fields)
    elif isinstance(value, SimpleNamespace):
        names = []
    else:
        return None
    return {**{name: getattr(value, name, None) for name in names}, **getattr(value, "__dict__", {})}


def copied(value: Any) -> Any:
    """A deep copy of plain JSON."""
    if type(value) is dict:
        return {key: item if type(item) in SCALARS else copied(item) for key, item in value.items()}
    if type(value) is list:
        return [item if type(item) in SCALARS else copied(item) for item in value]
    return value


def readable(value: object) -> object:
    """A result as JSON, as near as can be to what a model will read of it, or else `MISSING`. It never raises."""
    if value is None or type(value) in (str, bool):
        return value
    try:
        return json.loads(_LOOSELY(value), parse_constant=str)
    except (RecursionError, _Unread):
        return MISSING
    except Exception:  # such as a key that JSON cannot hold
        return text_of(value)


class _Unread(Exception):
    """A stream, whose content only its caller will see."""


def text_of(value: object) -> object:
    try:
        return str(value)
    except Exception:
        return MISSING


def _loose(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    if isinstance(value, set | frozenset | deque):
        return list(value)
    if is_response(value):
        if (body := body_of(value)) is None:
            raise _Unread
        return body
    if isinstance(value, Iterator | AsyncIterator):
        raise _Unread
    if (fields := _fields(value)) is not None:
        return fields
    kind: Any = type(value)
    if kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__ and hasattr(value, "__dict__"):
        return {name: item for name, item in vars(value).items() if not name.startswith("_")}
    return str(value)


_LOOSELY = json.JSONEncoder(default=_loose, ensure_ascii=False).encode
