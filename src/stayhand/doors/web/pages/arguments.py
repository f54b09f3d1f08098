"""Arguments as rows that a person can read: one for each value, under its path, with its origins."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from stayhand.core.masking import mask
from stayhand.core.origins import Origin
from stayhand.core.text import visible
from stayhand.core.values import Json, is_number
from stayhand.doors.web.pages import edits
from stayhand.doors.web.pages.edits import Edit
from stayhand.verify.patch.diff import Line

Keys = tuple[str | int, ...]


class Room(NamedTuple):
    """Each argument has its own room, so that a long one cannot push another out of sight."""

    arguments: int
    rows: int
    characters: int
    lines: int  # of an edit
    context: int  # the unchanged lines round each change


CARD, PAGE = Room(30, 12, 4_000, 80, 3), Room(200, 200, 100_000, 5_000, 5_000)
_FOLD_CHARACTERS, _FOLD_LINES, _KEY_CHARACTERS = 600, 10, 80
# Text that could be taken for another type, or whose edges would not show.
_NEEDS_QUOTES = re.compile(r'true|false|null|-?\d[\d.eE+-]*|\[\]|\{\}|".*"|', re.DOTALL)


class Entry(NamedTuple):
    parent: str  # the path up to the last key
    key: str
    kind: str  # "text", "literal", "edit", or "more" for the values that had no room
    value: str  # what shows at once
    folded: str  # what a click shows
    cut: int  # what had no room: characters, an edit's lines, or values
    origins: list[Origin]
    lines: Sequence[Line] = ()


class Layout(NamedTuple):
    rows: list[Entry]
    cut_arguments: int
    whole: bool  # whether nothing was cut


def lay_out(args: Json, origins: Sequence[Origin] = (), whole_page: bool = False) -> Layout:
    room = PAGE if whole_page else CARD
    doubtful = [_brief(origin) for origin in origins if not origin["trusted"]]
    rows: list[Entry] = []
    # A diff is long, and is read best after the name of what it changes.
    named = dict(sorted(_items(args), key=lambda item: isinstance(item[1], Edit)))
    whole = len(named) <= room.arguments
    for name, argument in islice(named.items(), room.arguments):
        leaves, left, shown = _leaves((name,), argument), room.characters, set()
        starts = tuple(f"{each}." for each in _dotted((name,), argument))
        own = [origin for origin in doubtful if f"{origin['path']}.".startswith(starts)]
        for path, value in islice(leaves, room.rows):
            shown.update(dotted := _dotted(path, value))
            chips = [each for each in own if each["path"] in dotted]
            if isinstance(value, Edit):
                row = _edit(path, value, room, max(left, _FOLD_CHARACTERS), chips)
            else:
                row = _row(path, value, max(left, _FOLD_CHARACTERS), chips)
            rows.append(row)
            left -= len(row.value) + len(row.folded) + sum(len(line.text) for line in row.lines)
            whole = whole and not row.cut and all(len(str(key)) <= _KEY_CHARACTERS for key in path)
        if more := sum(1 for _ in leaves):
            # What has no room must not take its warning with it.
            hidden = [each for each in own if each["untrusted"] and each["path"] not in shown][: room.rows]
            chips = [each | {"inside": True} for each in hidden]
            rows.append(Entry("", _step(name, first=True), "more", "", "", more, chips))
            whole = False
    return Layout(rows, max(0, len(named) - room.arguments), whole)


def gist(args: Json, targets: Sequence[Mapping[str, str]], secret: Sequence[str] = ()) -> str:
    """What tells a call from others of its tool, on one line: its targets, its numbers, then its short texts."""
    aimed = {each["path"] for each in targets}
    leaves = [
        leaf for name in islice(args, CARD.arguments) for leaf in islice(_leaves((name,), args[name]), 5)
    ]
    leaves = [(path, value) for path, value in leaves if _is_telling(path, value, secret)]
    groups = (
        [leaf for leaf in leaves if _dotted(*leaf)[0] in aimed][:2],
        [leaf for leaf in leaves if is_number(leaf[1])][:2],
        leaves[:2],
    )
    chosen = islice(dict(chain(*groups)).items(), 4)
    return visible(
        ", ".join(f"{_shortened(_dotted(*leaf)[0])}: {_shortened(str(leaf[1]))}" for leaf in chosen)
    )


def _is_telling(path: Keys, value: object, secret: Sequence[str]) -> bool:
    """A number or a short text, that is no secret under any name on its path."""
    if not is_number(value) and not (isinstance(value, str) and 0 < len(value) <= _FOLD_CHARACTERS):
        return False
    return all(mask({key: value}, secret) == {key: value} for key in map(str, path))


def targets_first(args: Json, targets: Sequence[Mapping[str, str]]) -> Json:
    """Then the short values, for a place that shows only the start."""
    aimed = {each["path"].partition(".")[0] for each in targets}
    return dict(
        sorted(args.items(), key=lambda item: (item[0] not in aimed, len(str(item[1])) > _KEY_CHARACTERS))
    )


def _shortened(text: str) -> str:
    """Both ends stay, as a path is known by its last part and an address by its domain."""
    half = _KEY_CHARACTERS // 2
    return text if len(text) <= _KEY_CHARACTERS else f"{text[:half]}…{text[-half:]}"


def _brief(origin: Origin) -> Origin:
    return {**origin, "value": _shortened(str(origin["value"]))}


def _items(table: Mapping[str, object]) -> Iterable[tuple[str, object]]:
    """With an old text and its new one as one item."""
    if not (found := edits.find(table)):
        return table.items()
    new_keys = {edit.new_key for edit in found.values()}
    return [(key, found.get(key, value)) for key, value in table.items() if key not in new_keys]


def _leaves(path: Keys, value: object) -> Iterator[tuple[Keys, object]]:
    if isinstance(value, dict | list) and value:
        for key, item in _items(value) if isinstance(value, dict) else enumerate(value):
            yield from _leaves((*path, key), item)
    else:
        yield path, value


def _dotted(path: Keys, value: object) -> list[str]:
    """The paths that origins know a value by."""
    paths = [path, (*path[:-1], value.new_key)] if isinstance(value, Edit) else [path]
    return [".".join(map(str, each)) for each in paths]


def _edit(path: Keys, edit: Edit, room: Room, characters: int, origins: list[Origin]) -> Entry:
    lines, fitting = list(edits.lines(edit, room.context)), []
    for line in lines[: room.lines]:
        if (characters := characters - len(line.text)) < 0:
            break
        fitting.append(line)
    parent, key = _row(path, "", 0, [])[:2]
    key += f" → {_step(edit.new_key, first=True)}"
    return Entry(parent, key, "edit", "", "", len(lines) - len(fitting), origins, fitting)


def _row(path: Keys, value: object, room: int, origins: list[Origin]) -> Entry:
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
