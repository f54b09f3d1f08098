"""An edit that is given as an old text and a new one, as the lines of a diff."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from stayhand.verify.patch.diff import Line

# Matching takes quadratic time. Past this many lines, what lies between the common ends is shown as replaced whole.
_MOST_MATCHED = 2000


class Edit(NamedTuple):
    old: str
    new: str
    new_key: str


def find(table: Mapping[str, object]) -> dict[str, Edit]:
    """Each pair of keys such as `old_string` and `new_string` that holds several lines, under its old key."""
    found = {}
    for key, old in table.items():
        if key.startswith("old") and isinstance(old, str):
            new = table.get(new_key := "new" + key.removeprefix("old"))
            if isinstance(new, str) and ("\n" in old or "\n" in new):
                found[key] = Edit(old, new, new_key)
    return found


def lines(edit: Edit, context: int) -> Iterator[Line]:
    """Unchanged lines that are further than `context` from a change are only counted."""
    for removed, added in _blocks(*(text.split("\n") if text else [] for text in (edit.old, edit.new))):
        if removed != added:
            yield from (Line("removed", text) for text in removed)
            yield from (Line("added", text) for text in added)
        elif (left_out := len(added) - 2 * context) > 1:
            yield from (Line("context", text) for text in added[:context])
            yield Line("note", f"{left_out:,} unchanged lines")
            yield from (Line("context", text) for text in added[-context:])
        else:
            yield from (Line("context", text) for text in added)


def _blocks(old: list[str], new: list[str]) -> list[tuple[list[str], list[str]]]:
    """Both texts, cut into stretches that correspond."""
    head = _common(old, new)
    old, new = old[len(head) :], new[len(head) :]
    tail = _common(old[::-1], new[::-1])[::-1]
    old, new = old[: len(old) - len(tail)], new[: len(new) - len(tail)]
    middle = [(old, new)]
    if len(old) + len(new) <= _MOST_MATCHED:
        middle = [(old[a:b], new[c:d]) for _, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()]
    return [(head, head), *middle, (tail, tail)]


def _common(old: list[str], new: list[str]) -> list[str]:
    return [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))]
