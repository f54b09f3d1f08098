"""One source file's probes and mutants, as the judge takes them."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cached_property

from stayhand.verify.run.messages import Reading
from stayhand.verify.runners.node.syntax.changes import Changes, whole_of
from stayhand.verify.runners.node.syntax.mutants import ANYTHING_BUT, Edit, Mutator, is_message
from stayhand.verify.runners.node.syntax.names import declared_by, top_names
from stayhand.verify.runners.node.syntax.probes import (
    is_statement,
    is_unit,
    own,
    stands_alone,
    statement_of,
    unit_of,
    with_probes,
)
from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, NAMES, Node, kinds

_SHOWN = 300
_DECLARATIONS = kinds("import_statement export_statement lexical_declaration class_declaration")
_EFFECTS = kinds("call_expression new_expression assignment_expression update_expression await_expression")


class Measures:
    def __init__(self, changes: Changes, reading: Reading, folder: str) -> None:
        self.changes, self.source, self.reading = changes, changes.new, reading
        self.original = os.path.join(folder, f"original-{len(reading['probes'])}")
        self.numbers: dict[Node, int] = {}
        self.mutated: set[Node] = set()  # The functions and outermost statements that have a mutant.

    def add(self) -> bytes:
        """Adds them to the reading, and returns the file with its probes."""
        changes, mutator = self.changes, Mutator(self.changes)
        units: dict[Node, list[Node]] = defaultdict(list)
        statements: dict[Node, list[Node]] = defaultdict(list)
        for root in changes.added:
            for node in root.walk():
                if node is root or (is_unit(node) and (changes.is_new(node) or is_statement(node))):
                    units[unit_of(node)] += own(node)
                if node is root or stands_alone(node):
                    statements[statement_of(node)].append(node)
        for unit, parts in units.items():
            self._probe(unit, [part for part in parts if not part.children] or parts)
        for statement, starts in statements.items():
            holder = unit_of(starts[0]) if len(starts) == 1 else statement
            for edit in mutator.edits(starts):
                self._mutant(edit, self._probe(holder, starts), whole_of(statement))
        for whole, losses in self._losses().items():
            self._put_back(whole, losses)
        if self.mutated:
            os.makedirs(os.path.dirname(self.original), exist_ok=True)
            with open(self.original, "wb") as file:
                file.write(self.source.data)
        return with_probes(self.source, self.numbers)

    def _probe(self, unit: Node, parts: list[Node]) -> int:
        if unit not in self.numbers:
            self.numbers[unit] = len(self.reading["probes"])
            lines = sorted({self.source.line_at(part.start) for part in parts})
            inert = self._is_inert(unit)
            self.reading["probes"].append(
                {"path": self.source.path, "lines": lines, "cached": False, "inert": inert, "gated": False}
            )
        return self.numbers[unit]

    def _is_inert(self, unit: Node) -> bool:
        """A new definition or import, which gives no old name another meaning."""
        if unit.kind not in _DECLARATIONS or unit not in self.changes.fresh:
            return False
        names = top_names(unit)
        has_effect = any(part.kind in _EFFECTS for part in own(unit))
        return bool(names) and not has_effect and not any(self.changes.old.words[name] for name in names)

    def _losses(self) -> dict[Node, list[Node]]:
        """What is gone with nothing new in its place. Imports and whole definitions are left to `removals`."""
        changes = self.changes
        replaced = {changes.twins.get(root) for root in changes.added if changes.is_new(root)}
        losses = defaultdict(list)
        for lost, home in sorted(changes.lost, key=lambda pair: pair[0].start):
            is_listed = home.kind in ("program", "class_body", "export_clause")
            if lost not in replaced and not is_listed and whole_of(home).kind != "import_statement":
                losses[whole_of(home)].append(lost)
        return losses

    def _put_back(self, whole: Node, losses: list[Node]) -> None:
        """Removed code has no line to cover. If nothing else is tried there, the mutant is to put it back."""
        if whole in self.mutated:
            return
        old, probe = self.changes.old, self._probe(whole, [whole])
        named = {part.text for part in whole.walk() if part.kind in NAMES}
        if lost := next(
            (node for node in losses if not is_message(node) and not _is_unused(node, named)), None
        ):
            twin = self.changes.twins[whole]
            edit = Edit("removal", whole.start, whole.end, old.text(twin))
            if any(part.text in self._undeclared for part in twin.walk() if part.kind in NAMES):
                # Without the imports and definitions that it needs, any test would kill it.
                edit = Edit("removal", 0, len(self.source.data), self._old_text)
            self._mutant(edit, probe, whole)
            self.reading["mutants"][-1] |= {
                "line": self.source.line_at(whole.start),
                "old_line": old.line_at(lost.start),
                "before": "",
                "after": old.text(statement_of(lost))[: 3 * _SHOWN],
                "function": None,
            }

    @cached_property
    def _old_text(self) -> str:
        return self.changes.old.text(self.changes.old.root)

    @cached_property
    def _undeclared(self) -> set[str]:
        return top_names(self.changes.old.root).keys() - top_names(self.source.root)

    def _mutant(self, edit: Edit, probe: int, whole: Node) -> None:
        source = self.source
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
                "old_line": None,
                "probe": probe,
                "before": shown(source.data[edit.start : min(edit.end, edit.start + 3 * _SHOWN)]),
                "after": shown(edit.text[: 6 * _SHOWN].replace(ANYTHING_BUT, "anything_but").encode()),
                "start": edit.start,
                "end": edit.end,
                "text": edit.text,
                "original": self.original,
                "function": (*lines, "") if whole.kind in FUNCTIONS else None,
                "flags": 0,
            }
        )


def _is_unused(lost: Node, named: set[str]) -> bool:
    """A declaration or a last parameter that did nothing, and that nothing names."""
    if lost.field == "parameter" and lost.parent.children[-2] is not lost:
        return False
    parts = [*own(lost)] if lost.field == "parameter" or lost.kind.endswith("_declaration") else []
    names = {name for part in parts for name, _ in declared_by(part)}
    return bool(names) and named.isdisjoint(names) and not any(part.kind in _EFFECTS for part in parts)
