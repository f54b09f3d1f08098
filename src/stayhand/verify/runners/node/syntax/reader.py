"""Reading a patch before any test runs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.run.messages import Reading, Remark
from stayhand.verify.runners.node.syntax import edits, keyed, signs
from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.examples import Examples
from stayhand.verify.runners.node.syntax.measures import Measures
from stayhand.verify.runners.node.syntax.names import Names
from stayhand.verify.runners.node.syntax.probes import is_statement
from stayhand.verify.runners.node.syntax.project import EXTENSIONS, Project
from stayhand.verify.runners.node.syntax.removals import Removals
from stayhand.verify.runners.node.syntax.tree import Node, Source, Unreadable

_SETTINGS = re.compile(r"\.(config|workspace)\.[\w.]+$")


def read(patch: Patch, folder: str) -> tuple[Reading, dict[str, bytes]]:
    """What the patch says, and each changed source file with its probes. Mutants' originals go in `folder`."""
    reading: Reading = {
        "probes": [], "mutants": [], "suspicions": [], "unreadable": [], "removals": [], "defined": [],
        "tests": {}, "old_doctests": {}, "new_doctests": {},
        "functions": [], "spelled": [], "known": [], "stubs": [], "unmet": [],
    }  # fmt: skip
    project, sources = Project(patch), []
    for change in patch.having("source", "test", "support", "harness"):
        path = change.path
        if change.renamed or not path.endswith(EXTENSIONS) or not change.is_text:
            continue
        try:
            changes = _compare(change)
        except Unreadable as error:
            line = change.new.count(b"\n", 0, error.offset) + 1
            reading["unreadable"].append({"path": path, "line": line, "message": str(error)})
            continue
        if change.role == "source":
            sources.append(changes)
        elif not _SETTINGS.search(path):  # Those are measured, by running the tests under both versions.
            reading["tests"][path] = edits.compare(changes, partial(project.is_of_tests, path))

    examples, removals = Examples(project), Removals(project, sources)
    for changes in sources:
        new, names = changes.new, Names(changes.new)
        reading["suspicions"] += _remarks(new, signs.suspicions(changes, names))
        reading["suspicions"] += [
            {"path": new.path, "line": new.line_at(node.start), "message": deed, "tests": givers}
            for node, deed, givers in keyed.find(changes, names, examples)
        ]
        reading["stubs"] += _remarks(new, signs.stubs(changes, names))
        reading["removals"] += _remarks(changes.old, removals.still_needed(changes, names))
    for change in patch.having("source"):
        if not change.after and (user := removals.importer_of(change.path)):
            message = f"its place, and {user} still imports it"
            reading["removals"].append({"path": change.path, "line": 1, "message": message})
    probed = {
        one.new.path: Measures(one, reading, folder).add() for one in sources if one.new.path in patch.files
    }
    return reading, probed


def _remarks(source: Source, found: Iterable[tuple[Node, str]]) -> list[Remark]:
    return [
        {"path": source.path, "line": source.line_at(node.start), "message": message, "tests": ()}
        for node, message in found
    ]


def _compare(change: Change) -> Changes:
    """The grammar lags behind the language, so what it could not read in the baseline is no fault of the patch."""
    new = Source(change.path, change.new)
    try:
        old = Source(change.path, change.former)
    except Unreadable:
        old = Source(change.path, b"")
    more = Counter(text for _, text in new.errors) - Counter(text for _, text in old.errors)
    if more:
        raise Unreadable(*next(error for error in new.errors if error[1] in more))
    changes = Changes(old, new)
    for node in (
        [*(root.parent for root in changes.added), *(home for _, home in changes.lost)] if new.errors else ()
    ):
        nearest = next((part for part in node.lineage() if part.kind == "ERROR" or is_statement(part)), node)
        if nearest.kind == "ERROR":
            raise Unreadable(node.start, "the change lies in code that the parser cannot read")
    return changes
