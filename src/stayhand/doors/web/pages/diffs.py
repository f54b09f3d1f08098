"""A unified diff as files of numbered lines."""

from __future__ import annotations

import re
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_KINDS = {"+": "added", "-": "removed", " ": "context", "": "context"}


class Line(NamedTuple):
    kind: str  # added, removed, context, or note for whatever is no line of the file
    text: str
    old: int | None = None
    new: int | None = None
    covered: bool | None = None  # None where nothing was measured


class File(NamedTuple):
    path: str
    lines: list[Line]


def parse(diff: str) -> list[File]:
    """Lines are counted against each hunk's header, so that a file's content cannot pose as another header."""
    files: list[File] = []
    old = new = old_left = new_left = 0
    for text in diff.removesuffix("\n").split("\n") if diff else ():
        if (old_left > 0 or new_left > 0) and (kind := _KINDS.get(text[:1])):
            was, stays = kind != "added", kind != "removed"
            files[-1].lines.append(Line(kind, text[1:], old if was else None, new if stays else None))
            old, old_left, new, new_left = old + was, old_left - was, new + stays, new_left - stays
            continue
        after_hunks = files and files[-1].lines and files[-1].lines[-1].kind != "note"
        if not files or text.startswith("diff ") or (text.startswith("--- ") and after_hunks):
            files.append(File("", []))
        if text.startswith("diff --git "):
            files[-1] = files[-1]._replace(path=text.rpartition(" b/")[2])
        elif text.startswith(("--- ", "+++ ")):
            if (path := text[4:].partition("\t")[0]) != "/dev/null":
                files[-1] = files[-1]._replace(path=path[2:] if path.startswith(("a/", "b/")) else path)
        elif not text.startswith("index "):
            files[-1].lines.append(Line("note", text))
            if hunk := _HUNK.match(text):
                old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
    return files
