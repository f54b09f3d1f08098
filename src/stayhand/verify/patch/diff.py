"""Line diffs. Git computes them, since it stays quick where `difflib` takes quadratic time."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import NamedTuple

from stayhand.verify.git import git

MAX_TEXT_BYTES = 2 * 1024 * 1024
_MARKS = {"context": " ", "added": "+", "removed": "-", "note": ""}
_KINDS = {"+": "added", "-": "removed", " ": "context", "": "context"}
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
# Whatever the user's git config and attributes say.
_PLAIN = ("--no-index", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--text", "-U3")
_AS_STORED = ("-c", "core.autocrlf=false", "-c", f"core.attributesFile={os.devnull}")


class Line(NamedTuple):
    kind: str  # added, removed, context, or note for whatever is no line of the file
    text: str
    old: int | None = None
    new: int | None = None
    covered: bool | None = None  # None where nothing was measured


class File(NamedTuple):
    path: str
    lines: list[Line]


class Hunk(NamedTuple):
    header: str
    lines: list[Line]


def is_text(data: bytes) -> bool:
    return len(data) <= MAX_TEXT_BYTES and b"\0" not in data


def compare(pairs: Sequence[tuple[bytes, bytes]]) -> list[list[Hunk]]:
    """The hunks between each old and new text. Files are numbered, so no name needs to be parsed."""
    if not pairs:
        return []
    with TemporaryDirectory(prefix="stayhand-diff-") as folder:
        for side, name in enumerate("ab"):
            os.mkdir(os.path.join(folder, name))
            for number, pair in enumerate(pairs):
                with open(os.path.join(folder, name, str(number)), "wb") as file:
                    file.write(pair[side])
        output = git(folder, *_AS_STORED, "diff", *_PLAIN, "a", "b", allow=(0, 1))
    hunks: list[list[Hunk]] = [[] for _ in pairs]
    for path, lines in parse(output.decode(errors="backslashreplace")):
        found = hunks[int(path.rpartition("/")[2])]
        for line in lines:
            if line.kind == "note" and (header := _HUNK.match(line.text)):
                found.append(Hunk(header.group(), []))
            elif found:
                found[-1].lines.append(line)
    return hunks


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


def quoted(path: str) -> str:
    """A name as it stands in a diff's header, where it must not start a line of its own."""
    if path.isprintable() and not {'"', "\\"} & set(path):
        return path
    spelt = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"
        for byte in os.fsencode(path)
    )
    return f'"{"".join(spelt)}"'


def render(hunks: list[Hunk]) -> str:
    lines = (line for hunk in hunks for line in (Line("note", hunk.header), *hunk.lines))
    return "".join(f"{_MARKS[line.kind]}{line.text}\n" for line in lines)
