"""JSON as settings files have it, with comments and trailing commas, and edits that leave the rest as it was."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.values import parse_json

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?"


def loads(text: str, name: str) -> object:
    try:
        return parse_json(text, name)
    except InputError:
        return parse_json(_plain(text), name)


def _plain(text: str) -> str:
    """With blanks for comments and trailing commas, so that every place in it stays where it was."""
    for unwanted in (_COMMENT, r",(?=\s*+[\]}])"):
        text = re.sub(f"({_STRING})|{unwanted}", lambda found: found[1] or re.sub(".", " ", found[0]), text)
    return text


def rewrite(text: str, value: object) -> str:
    """The text, changed as little as can be to hold this value."""
    indented = re.search(r'(?m)^([ \t]+)"', text)
    editor = _Editor(text, indented[1] if indented else "  ")
    start, end = len(editor.plain) - len(editor.plain.lstrip()), len(editor.plain.rstrip())
    changed = text[:start] + editor.edit(start, end, json.loads(editor.plain), value) + text[end:]
    try:
        if json.loads(_plain(changed)) == value:
            return changed
    except ValueError:
        pass
    return editor.render(value, "") + "\n"  # a comment stood where no edit could keep it


class _Item(NamedTuple):
    gap: str  # the blanks and comments before it
    start: int
    value_start: int
    end: int


class _Editor:
    def __init__(self, text: str, unit: str) -> None:
        self._text, self._unit = text, unit
        self.plain = _plain(text)

    def render(self, value: object, margin: str | None) -> str:
        """On lines of its own from this margin, or with None on one line."""
        words = isinstance(value, list) and not any(isinstance(each, dict | list) for each in value)
        if margin is None or words:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self._unit).replace("\n", f"\n{margin}")

    def edit(self, start: int, end: int, old: object, new: object) -> str:
        if old == new:
            return self._text[start:end]
        margin = self._margin(start)
        if not (isinstance(old, dict | list) and type(new) is type(old)):
            return self.render(new, margin)
        items = list(self._items(start, isinstance(old, dict)))
        tail, trailing = self._gap(items[-1].end if items else start + 1, end - 1)
        inline = bool(items) and "\n" not in items[0].gap
        inner = None if inline else self._margin(items[0].start) if items else margin + self._unit
        kept, added = self._sort(items, old, new, inner)
        pieces: list[str] = []
        comments = ""  # those before a dropped item, which may speak of the one before it
        for item in items:
            if item in kept:
                pieces.append(comments + (item.gap if pieces or not inline else items[0].gap) + kept[item])
            comments = "" if item in kept else comments + item.gap.rstrip()
        comments, closing = comments + tail.rstrip(), tail[len(tail.rstrip()) :]
        for each in added:
            blank = f"\n{inner}" if not inline else " " if pieces else items[0].gap
            pieces.append(comments + blank + each)
            comments = ""
        closing = f"\n{margin}" if not items else closing if pieces or comments else ""
        body = ",".join(pieces) + ("," if trailing and pieces else "") + comments + closing
        return self._text[start] + body + self._text[end - 1]

    def _sort(
        self, items: list[_Item], old: Any, new: Any, margin: str | None
    ) -> tuple[dict[_Item, str], list[str]]:
        """The text of each item that stays, and of those to add at the end."""
        if isinstance(old, dict):
            kept = {
                item: self._text[item.start : item.value_start]
                + self.edit(item.value_start, item.end, old[key], new[key])
                for item, key in zip(items, old, strict=True)
                if key in new
            }
            fresh = (key for key in new if key not in old)
            return kept, [f"{json.dumps(key)}: {self.render(new[key], margin)}" for key in fresh]
        kept, waiting = {}, list(new)
        for item, value in zip(items, old, strict=True):
            if waiting[:1] == [value]:
                kept[item] = self._text[item.start : item.end]
                del waiting[0]
        return kept, [self.render(value, margin) for value in waiting]

    def _items(self, start: int, keyed: bool) -> Iterator[_Item]:
        decode, end = json.JSONDecoder().raw_decode, start + 1
        while self.plain[start := self._skip(end)] not in "]}":
            value_start = self._skip(decode(self.plain, start)[1]) if keyed else start
            gap, end = self._gap(end, start)[0], decode(self.plain, value_start)[1]
            yield _Item(gap, start, value_start, end)

    def _skip(self, place: int) -> int:
        while self.plain[place] in " \t\r\n,:":
            place += 1
        return place

    def _gap(self, start: int, end: int) -> tuple[str, bool]:
        """What stands between two items, without the comma, and whether there is one."""
        between = self._text[start:end]
        gap = re.sub(f"({_COMMENT})|,", lambda found: found[1] or "", between)
        return gap, gap != between

    def _margin(self, place: int) -> str:
        line = self._text[self._text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip())]
