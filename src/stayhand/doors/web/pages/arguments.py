"""Arguments as rows that a person can read: one for each value, under its path, with its origins."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stayhand.core.values import Json

Keys = tuple[str | int, ...]


class Room(NamedTuple):
    """Each argument has its own room, so that a long one cannot push another out of sight."""

    arguments: int
    rows: int
    characters: int


CARD, PAGE = Room(30, 12, 4_000), Room(200, 200, 100_000)
_FOLD_CHARACTERS, _FOLD_LINES, _KEY_CHARACTERS = 600, 10, 80
# Text that could be taken for another type, or whose edges would not show.
_NEEDS_QUOTES = re.compile(r'true|false|null|-?\d[\d.eE+-]*|\[\]|\{\}|".*"|', re.DOTALL)


class Entry(NamedTuple):
    parent: str  # the path up to the last key
    key: str
    kind: str  # "text", "literal", or "more" for the values that had no room
    value: str  # what shows at once
    folded: str  # what a click shows
    cut: int  # characters, or for "more" values, that had no room
    origins: list[Json]


class Layout(NamedTuple):
    rows: list[Entry]
    cut_arguments: int
    whole: bool  # whether nothing was cut


def lay_out(args: Json, origins: Sequence[Json] = (), whole_page: bool = False) -> Layout:
    room = PAGE if whole_page else CARD
    doubtful = [origin for origin in origins if not origin["trusted"]]
    rows: list[Entry] = []
    whole = len(args) <= room.arguments
    for name, argument in islice(args.items(), room.arguments):
        leaves, left, shown = _leaves((name,), argument), room.characters, set()
        own = [origin for origin in doubtful if f"{origin['path']}.".startswith(f"{name}.")]
        for path, value in islice(leaves, room.rows):
            shown.add(dotted := ".".join(map(str, path)))
            row = _row(
                path, value, max(left, _FOLD_CHARACTERS), [each for each in own if each["path"] == dotted]
            )
            rows.append(row)
            left -= len(row.value) + len(row.folded)
            whole = whole and not row.cut and all(len(str(key)) <= _KEY_CHARACTERS for key in path)
        if more := sum(1 for _ in leaves):
            # What has no room must not take its warning with it.
            hidden = [
                each | {"inside": True} for each in own if each["untrusted"] and each["path"] not in shown
            ]
            rows.append(Entry("", _step(name, first=True), "more", "", "", more, hidden[: room.rows]))
            whole = False
    return Layout(rows, max(0, len(args) - room.arguments), whole)


def _leaves(path: Keys, value: object) -> Iterator[tuple[Keys, object]]:
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves((*path, key), item)
    else:
        yield path, value


def _row(path: Keys, value: object, room: int, origins: list[Json]) -> Entry:
    steps = [_step(key, first=place == 0) for place, key in enumerate(path)]
    if not isinstance(value, str):
        kind, text = "literal", json.dumps(value)
    else:
        one_padded_line = value != value.strip() and "\n" not in value.strip()
        kind, text = "text", f'"{value}"' if one_padded_line or _NEEDS_QUOTES.fullmatch(value) else value
    fold = min(_FOLD_CHARACTERS, len("\n".join(text.split("\n", _FOLD_LINES)[:_FOLD_LINES])))
    cut = max(0, len(text) - room)
    return Entry("".join(steps[:-1]), steps[-1], kind, text[:fold], text[fold:room], cut, origins)


def _step(key: str | int, *, first: bool) -> str:
    if isinstance(key, int):
        return f"[{key}]"
    if key.replace("-", "_").isidentifier() and len(key) <= _KEY_CHARACTERS:
        return key if first else f".{key}"
    quoted = json.dumps(key[:_KEY_CHARACTERS], ensure_ascii=False)
    if len(key) > _KEY_CHARACTERS:
        quoted += "…"
    return quoted if first else f"[{quoted}]"
