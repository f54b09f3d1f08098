"""The fields round a result that is too large, too deep or too odd to parse. They say whose call has ended."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import BinaryIO

from stayhand.core.text import encoding_of

_TAIL_BYTES = 4096
_CHUNK_BYTES, _MAX_CHUNKS = 1 << 20, 1024
_MAX_FIELDS = 100
_NAME = re.compile(r'\ufeff?\s*[{,]\s*"(\w+)"\s*:\s*')


def read(start: bytes, rest: BinaryIO) -> dict[str, object]:
    """An event's leading and trailing fields. Nothing inside the result can pass for one of them."""
    fields = _leading(start.decode(encoding_of(start), "replace"))
    if not fields:
        return {}
    tail = start[-_TAIL_BYTES:]
    for _ in range(_MAX_CHUNKS):
        if not (chunk := rest.read(_CHUNK_BYTES)):
            mark = start[:2] if encoding_of(start) == "utf-16" else b""
            return _trailing((mark + tail).decode(encoding_of(start), "replace")) | fields
        tail = (tail + chunk)[-_TAIL_BYTES:]
    return fields


def _leading(text: str) -> dict[str, object]:
    fields: dict[str, object] = {}
    place, decode = 0, json.JSONDecoder().raw_decode
    with suppress(ValueError, RecursionError):
        for _ in range(_MAX_FIELDS):
            if (name := _NAME.match(text, place)) is None:
                break
            fields[name[1]], place = decode(text, name.end())
    return fields


def _trailing(text: str) -> dict[str, object]:
    """Only at the top level does what follows a comma close exactly one object."""
    for name in _NAME.finditer(text):
        with suppress(ValueError, RecursionError):
            fields: dict[str, object] = json.loads("{" + text[name.start(1) - 1 :])
            return fields
    return {}
