"""Reading a patch before any test runs."""

from __future__ import annotations

import os
from collections import Counter, defaultdict

from stayhand.verify.patch.changes import Patch
from stayhand.verify.run.messages import Reading
from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.mutants import ANYTHING_BUT, Edit, Mutator, is_message
from stayhand.verify.runners.node.syntax.probes import is_statement, is_unit, own, unit_of, with_probes
from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, MAX_DEPTH, NAMES, Node, Source, TooDeep, kinds

EXTENSIONS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_SHOWN = 300
_DECLARATIONS = kinds("import_statement export_statement lexical_declaration class_declaration")
_EFFECTS = kinds("call_expression new_expression assignment_expression await_expression")


def read(patch: Patch, folder: str) -> tuple[Reading, dict[str, bytes]]:
    """What the patch says, and each changed source file with its probes. Mutants' originals go in `folder`."""
    reading: Reading = {
        "probes": [], "mutants": [], "suspicions": [], "unreadable": [], "removals": [], "defined": [],
        "tests": {}, "old_doctests": {}, "new_doctests": {},
        "functions": [], "spelled": [], "known": [], "stubs": [], "unmet": [],
    }  # fmt: skip
    probed = {}
    for change in patch.having("source"):
        path = change.path
        if change.renamed or not path.endswith(EXTENSIONS):
            continue
        try:
            changes = Changes(_former(path, change.former), Source(path, change.new))
        except TooDeep as deep:
            line = change.new.count(b"\n", 0, deep.args[0]) + 1
            message = f"it nests more than {MAX_DEPTH} deep"
            reading["unreadable"].append({"path": path, "line": line, "message": message})
            continue
        if error := _new_error(changes):
            reading["unreadable"].append(
                {"path": path, "line": changes.new.line_at(error[0]), "message": error[1]}
            )
        elif change.after:
            probed[path] = _Measures(changes, reading, folder).add()
    return reading, probed


def _former(path: str, data: bytes) -> Source:
    try:
        return Source(path, data)
    except TooDeep:
        return Source(path, b"")


def _new_error(changes: Changes) -> tuple[int, str] | None:
    """The grammar lags behind the language, so what it could not read in the baseline is no fault of the patch."""
    more = Counter(text for _, text in changes.new.errors) - Counter(text for _, text in changes.old.errors)
    if more:
        return next(error for error in changes.new.errors if error[1] in more)
    for node in [*changes.added, *(home for _, home in changes.lost)] if changes.new.errors else ():
        for around in node.lineage():
            if around.kind == "ERROR" and around is not node:
                return node.start, "the change lies in code that the parser cannot read"
            if is_statement(around):
                break
    return None


class _Measures:
    """Adds one file's probes and mutants to the reading."""

    def __init__(self, changes: Changes, reading: Reading, folder: str) -> None:
        self.changes, self.source, self.reading = changes, changes.new, reading
        self.original = os.path.join(folder, f"original-{len(reading['probes'])}")
        self.numbers: dict[Node, int] = {}
        self.mutated: set[Node] = set()  # The functions and outermost statements that have a mutant.

    def add(self) -> bytes:
        changes, mutator = self.changes, Mutator(self.changes)
        starts: dict[Node, list[Node]] = defaultdict(list)
        for root in changes.added:
            starts[unit_of(root)].append(root)
            for node in root.walk():
                if node is not root and is_unit(node) and (changes.is_new(node) or is_statement(node)):
                    starts[node].append(node)
        for unit, nodes in starts.items():
            leaves = [leaf for node in nodes for leaf in own(node) if not leaf.children] or nodes
            number = self._probe(unit, leaves)
            for edit in mutator.edits(nodes):
                self._mutant(edit, number, unit)
        for lost, home in sorted(changes.lost, key=lambda pair: pair[0].start):
            self._put_back(lost, home)
        if self.mutated:
            os.makedirs(os.path.dirname(self.original), exist_ok=True)
            with open(self.original, "wb") as file:
                file.write(self.source.data)
        return with_probes(self.source, self.numbers)

    def _probe(self, unit: Node, parts: list[Node]) -> int:
        if unit not in self.numbers:
            self.numbers[unit] = len(self.reading["probes"])
            lines = sorted({self.source.line_at(part.start) for part in parts})
            self.reading["probes"].append(
                {
                    "path": self.source.path,
                    "lines": lines,
                    "cached": False,
                    "inert": self._is_inert(unit),
                    "gated": False,
                }
            )
        return self.numbers[unit]

    def _is_inert(self, unit: Node) -> bool:
        """A new definition or import, which gives no old name another meaning."""
        if unit.kind not in _DECLARATIONS or unit not in self.changes.fresh:
            return False
        parts = list(own(unit))
        names = [part.text for part in parts if part.kind in NAMES]
        is_bare = unit.kind == "import_statement" and not names
        return not (
            is_bare or any(part.kind in _EFFECTS for part in parts) or self.changes.old.words.keys() & names
        )

    def _put_back(self, lost: Node, home: Node) -> None:
        """Removed code has no line to cover. If nothing else is tried there, the mutant is to put it back."""
        whole = _whole(home)
        twin = self.changes.twins.get(whole)
        if (
            whole in self.mutated
            or not twin
            or home.kind in ("program", "class_body")
            or whole.kind == "import_statement"
        ):
            return
        was_replaced = any(self.changes.twins.get(part) is lost for part in home.children)
        number = (
            self._probe(whole if whole.kind in FUNCTIONS else unit_of(home), [whole])
            if not was_replaced
            else None
        )
        if number is not None and not is_message(lost) and lost.field != "parameter":
            edit = Edit("removal", whole.start, whole.end, self.changes.old.text(twin))
            self._mutant(edit, number, whole, self.changes.old.line_at(lost.start))

    def _mutant(self, edit: Edit, probe: int, unit: Node, old_line: int | None = None) -> None:
        source, whole = self.source, _whole(unit)
        self.mutated.add(whole)
        # The line around it, but not all of a very long one.
        before = source.data[max(0, edit.start - _SHOWN) : edit.start].rpartition(b"\n")[2]
        after = source.data[edit.end : edit.end + _SHOWN].partition(b"\n")[0]

        def shown(middle: bytes) -> str:
            return (before + middle[: 3 * _SHOWN] + after).decode(errors="replace").rstrip()

        lines = source.line_at(whole.start), source.line_at(whole.end)
        self.reading["mutants"].append(
            {
                "kind": edit.kind,
                "path": source.path,
                "line": source.line_at(edit.start),
                "old_line": old_line,
                "probe": probe,
                "before": shown(source.data[edit.start : edit.end]),
                "after": shown(edit.text.replace(ANYTHING_BUT, "anything_but").encode()),
                "start": edit.start,
                "end": edit.end,
                "text": edit.text,
                "original": self.original,
                "function": (*lines, "") if whole.kind in FUNCTIONS else None,
                "flags": 0,
            }
        )


def _whole(node: Node) -> Node:
    """The function that it is or lies in, or else its statement at the top of the file."""
    return node if node.kind in FUNCTIONS else node.function or [node, *node.lineage()][-1]
