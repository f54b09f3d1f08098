"""What tells one object from another, so that an approval for one account's `pay` is not spent by another's.

An object's whole state cannot serve. A balance or a counter changes between a call and its retry, which would
then pass for another call.
"""

from __future__ import annotations

import inspect
import re
import weakref
from collections.abc import Iterable
from enum import Enum
from functools import lru_cache
from typing import Any

from stayhand.core.masking import mask
from stayhand.core.values import Json, canonical, keyed_hash
from stayhand.decorator.values import Encoder, is_text

_NUMBERED = re.compile(r"(?:^|_)(?:id|no|number|account|customer|tenant|user)$")
_LEVELS = 2  # the object, and those that it was built from
_MAX_SHOWN = 200
_seen: dict[int, Json] = {}


def guessed(instance: object) -> Json:
    """The names and ids that an object was built with, as they stood at its first guarded call."""
    if (names := _seen.get(id(instance))) is None:
        names = _names(instance, "self", _LEVELS)
        try:
            weakref.finalize(instance, _seen.pop, id(instance), None)
        except TypeError:  # with no word of its death, another object could inherit its id
            return names
        _seen[id(instance)] = names
    return names


def described(values: Json, secret: Iterable[str]) -> list[str]:
    """A line for each value, which is hashed with the call and shown to the person. A secret gives a digest."""
    marks = []
    for path, value in values.items():
        named = {path.rpartition(".")[2]: (encoder := Encoder()).encode(value, (path,))}
        text = canonical(*named.values())
        if encoder.secrets or mask(named, secret) != named:
            text = f"[masked {_digest(text)}]"
        elif len(text) > _MAX_SHOWN:
            text = f"{text[:_MAX_SHOWN]}… [cut {_digest(text)}]"
        marks.append(f"{path} = {text}")
    return marks


def _digest(text: str) -> str:
    return keyed_hash(b"instance", "attribute", text)


def _names(value: Any, path: str, levels: int) -> Json:
    if isinstance(value, type):
        return {path: value.__qualname__}
    if isinstance(value, str | Enum) or is_text(value) or hasattr(type(value), "get_secret_value"):
        return {path: value}
    if isinstance(value, int):
        return {path: value} if _NUMBERED.search(path.rpartition(".")[2]) else {}
    # Two subclasses may inherit one method, and act on different services.
    found: Json = {f"type({path})": type(value).__qualname__} if levels == _LEVELS else {}
    kind: type = type(value)
    for name in _built_with(kind) if levels else ():
        found |= _names(_stored(value, name), f"{path}.{name}", levels - 1)
    return found


@lru_cache(maxsize=512)
def _built_with(kind: type) -> frozenset[str]:
    """The parameters of its constructors, inherited ones too, and its fields if it is a model."""
    names = {*getattr(kind, "__pydantic_fields__", ()), *getattr(kind, "_fields", ())}
    for base in kind.__mro__:
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            names.update(list(inspect.signature(constructor).parameters)[1:])
    return frozenset(names)


def _stored(owner: object, name: str) -> Any:
    """An attribute, public or private. No property is run, as it might do anything."""
    for spelling in (name, f"_{name}"):
        value = inspect.getattr_static(owner, spelling, None)
        if inspect.ismemberdescriptor(value) or (value is not None and isinstance(owner, tuple)):
            value = getattr(owner, spelling, None)
        if value is not None and not inspect.isdatadescriptor(value):
            return value
    return None
