"""What can be told of an edit to tests in any language: by their lines alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from stayhand.verify.patch import diff
from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.runners.junit import rust

_IMPORT = re.compile(r"\s*(import|use|using|from)\b|\s*(const|let|var)\b.*=\s*require\(")
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r""""(\\.|[^"\\\n])*+"|'(\\.|[^'\\\n])*+'|`[^`]*+`|//.*""")
_PAIRS = (("/*", "*/"), ("{", "}"))
_LOSES = "removes or changes lines of"
_BYPASSES = "adds lines that could bypass checks to"


def doubts(patch: Patch) -> Iterator[tuple[str, str]]:
    """Each file whose tests or helpers change, and what may make them check less, if anything."""
    for change in patch.having("test", "support", "source"):
        if change.renamed:
            continue
        if change.role == "source":
            if change.path.endswith(rust.SUFFIX):
                yield from _within_source(change)
        elif change.role == "test":
            yield change.path, _doubt(change.hunks) if change.is_text or not change.former else _LOSES
        else:
            # The judge itself looks for what a helper loses.
            is_bypassed = patch.layout.is_code(change.path) and _doubt(change.hunks) == _BYPASSES
            yield change.path, _BYPASSES if is_bypassed else ""


def _within_source(change: Change) -> Iterator[tuple[str, str]]:
    old, new = rust.split(change.former), rust.split(change.new)
    if rust.TEST_MARK.search(old.code):
        # Tests in an inner module stay among the code, so no edit there can be told from one of them.
        yield change.path, _doubt(change.hunks)
    elif old.tests != new.tests or rust.TEST_MARK.search(new.code):
        yield change.path, _doubt(diff.compare([(old.tests, new.tests)])[0])


def _doubt(hunks: list[diff.Hunk]) -> str:
    lines = [line for hunk in hunks for line in hunk.lines if line.kind != "note"]
    removed, added = (
        Counter(" ".join(line.text.split()).rstrip(",") for line in lines if line.kind == kind)
        for kind in ("removed", "added")
    )
    words = {word for text in added for word in _WORD.findall(text)}
    # A new test often needs one more name in an import.
    if any(
        text and not (_IMPORT.match(text) and words >= {*_WORD.findall(text)}) for text in removed - added
    ):
        return _LOSES
    runs = (
        [*run] for is_context, run in groupby(lines, lambda line: line.kind == "context") if not is_context
    )
    is_new = all(line.kind == "added" for line in lines)
    return _BYPASSES if not is_new and any(map(_could_bypass, runs)) else ""


def _could_bypass(run: list[diff.Line]) -> bool:
    """Whether these lines put a comment or a block round old ones, or return from the function they stand in."""
    old, new = (
        _QUOTED.sub("", "\n".join(line.text for line in run if line.kind == kind))
        for kind in ("removed", "added")
    )
    if any(new.count(a) - new.count(b) != old.count(a) - old.count(b) for a, b in _PAIRS):
        return True
    rows = [(len(row) - len(row.lstrip()), row.strip()) for row in new.splitlines() if row.strip()]
    outermost = min((indent for indent, _ in rows), default=0)
    return outermost > 0 and any(
        indent == outermost and re.match(r"(if\b.*)?\breturn\b", row) for indent, row in rows
    )
