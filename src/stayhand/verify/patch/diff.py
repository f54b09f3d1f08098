"""Line diffs. Git computes them, since it stays quick where `difflib` takes quadratic time."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import NamedTuple

from stayhand.verify.git import git

MAX_TEXT_BYTES = 2 * 1024 * 1024
_MARKS = {"context": " ", "added": "+", "removed": "-"}
_KINDS = {mark: kind for kind, mark in _MARKS.items()}
_FILE = re.compile(r"diff --git \S*?(\d+) ")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
# Whatever the user's git config and attributes say.
_PLAIN = (
    "--no-index",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--text",
    "--unified=3",
)
_AS_STORED = ("-c", "core.autocrlf=false", "-c", f"core.attributesFile={os.devnull}")


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str
    ends: bool = True  # With a line break.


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
    return _parse(output.decode(errors="backslashreplace"), len(pairs))


def _parse(output: str, count: int) -> list[list[Hunk]]:
    files: list[list[Hunk]] = [[] for _ in range(count)]
    hunks: list[Hunk] = []
    old = new = 0
    for row in output.split("\n")[:-1]:
        if found := _FILE.match(row):
            hunks = files[int(found[1])]
        elif found := _HUNK.match(row):
            hunks.append(Hunk(found.group(), []))
            old, new = int(found[1]), int(found[2])
        elif hunks and row.startswith("\\"):
            hunks[-1].lines[-1] = hunks[-1].lines[-1]._replace(ends=False)
        elif hunks:
            # `diff.suppressBlankEmpty` leaves an empty line of context without its mark.
            kind = _KINDS[row[:1] or " "]
            hunks[-1].lines.append(
                Line(kind, None if kind == "added" else old, None if kind == "removed" else new, row[1:])
            )
            old += kind != "added"
            new += kind != "removed"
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
    rows = []
    for hunk in hunks:
        rows.append(hunk.header + "\n")
        for line in hunk.lines:
            rows.append(
                f"{_MARKS[line.kind]}{line.text}\n" + ("" if line.ends else "\\ No newline at end of file\n")
            )
    return "".join(rows)
