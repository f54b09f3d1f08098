"""What a patch did to one file of tests or helpers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from stayhand.verify.run.messages import TestEdits
from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.checks import EXACT, LOOSE, Checks, chain, ends_chain
from stayhand.verify.runners.node.syntax.names import declared_by
from stayhand.verify.runners.node.syntax.outline import SILENCERS, TABLES, Outline
from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, LITERALS, Node, Source

_ENVIRONMENT = re.compile(rb"@(?:vitest|jest)-environment.*\S")
_OF_PROJECT = re.compile(r"[.~#]|@/|src/")
_MATCHERS = re.compile(r"Assertion|\$\$jest-matchers-object")  # Where Vitest and Jest keep them.
_SHARED = "(shared)"  # Stands for all that lies outside tests and helpers.


def _literals(nodes: Iterable[Node]) -> Counter[str]:
    return Counter(node.text for node in nodes if node.kind in LITERALS or node.kind == "string_fragment")


def _in_tables(nodes: Iterable[Node]) -> Iterator[Node]:
    """Those that lie in a table of cases: a list of rows, or what `each` or a loop goes through."""
    inside: set[Node] = set()
    for node in nodes:
        owner = node.parent
        is_row = owner.kind == "array" and node.kind in ("array", "object")
        is_given = node.field == "arguments" and not ends_chain(owner) and chain(owner)[1][-1] in TABLES
        is_looped = node.kind == "array" and (
            node.field == "right"
            if owner.kind == "for_in_statement"
            else owner.children[-1].text == "forEach"
        )
        if is_row or is_given or is_looped or owner in inside:
            inside.add(node)
            yield node


def _is_any_gone(needed: Counter[str], kept: Counter[str]) -> bool:
    """Text may have grown."""
    grown = "\0".join(kept.keys() - needed.keys())
    return any(text.isdigit() or text not in grown for text in needed - kept)


class _Version(Outline):
    """One side of the patch."""

    def __init__(self, source: Source, is_of_tests: Callable[[str], bool]) -> None:
        super().__init__(source)
        self.checks = Checks(source, self.names, is_of_tests)

    def state(self, name: str) -> list[object]:
        nodes = self.parts.get(name, ())
        return [(node.digest, self.modifiers(node), self.checks.of_types(node)) for node in nodes]

    def listed(self, name: str) -> list[tuple[str, int]]:
        found = []
        for node in self.parts[name]:
            if SILENCERS.isdisjoint(self.modifiers(node)):
                found += [(check.digest.hex(), weight) for check, weight in self.checks.of(node)]
                found += [("types", LOOSE)] * self.checks.of_types(node)
                if node in self.declarations and not any(part.kind in FUNCTIONS for part in node.arguments):
                    found.append((node.arguments[1].digest.hex(), LOOSE))  # Its body is written elsewhere.
        return found

    def ways_round(self, name: str) -> int:
        nodes = self.parts[name]
        return sum(
            self.checks.ways_round(node) + len(self.modifiers(node) & {"skipIf", "runIf"}) for node in nodes
        )

    def nodes(self, *names: str) -> Iterator[Node]:
        return (part for name in names for node in self.parts.get(name, ()) for part in node.walk())

    def needs(self, name: str) -> Counter[str]:
        """The values that its exact checks and its tables name."""
        checks = (
            check for node in self.parts[name] for check, weight in self.checks.of(node) if weight == EXACT
        )
        exact = _literals(part for check in checks for part in check.walk())
        return Counter(exact.keys()) | _literals(_in_tables(self.nodes(name)))

    def substance(self, roots: list[Node]) -> list[Node]:
        """The words in these nodes that any test of the file may depend on."""
        return [
            node
            for node in self.shared(roots)
            if node.text and node.kind != "token" and not self.only_declares(node)
        ]


def _bends_checks(node: Node, old: Outline, new: Outline) -> bool:
    """Whether it alters what old tests check with. Done inside one test, that outlasts the test."""
    if node.kind == "assignment_expression":
        return bool(re.match(r"(\w+\.)?(expect|assert)\b", new.names.path(node.children[0])))
    if node.kind != "call_expression" or not node.arguments:
        return bool(old.parts and _MATCHERS.fullmatch(node.text))
    words, given = chain(node)[1], node.arguments[0].children
    if words == ["expect", "extend"]:
        return any(old.source.words[(part.children or [part])[0].text] for part in given)
    return words == ["expect", "addEqualityTesters"] and bool(old.parts)


def _stands_in(node: Node, old: Outline, new: Outline) -> bool:
    """Whether it takes the place of the old tests' `expect`, or of a module of the project that they import."""
    known = old.source.words
    for name, binding in declared_by(node):
        origin = binding.value.text if binding.is_import and binding.value else new.names.path(binding.value)
        if name in ("expect", "assert") and known[name] and origin.startswith((".", "?")):
            return True
    if node.kind != "call_expression" or not node.arguments:
        return False
    words, first = chain(node)[1], node.arguments[0]
    if words[0] in ("vi", "jest") and words[-1] in ("mock", "doMock"):
        module = new.names.path(first) if first.kind == "call_expression" else first.text
        above = [module.rsplit("/", cut)[0] for cut in range(1, module.count("/") + 1)]
        is_imported = known[module] or any(known[folder] or known[f"{folder}/index"] for folder in above)
        return bool(_OF_PROJECT.match(module) and is_imported)
    return False


def compare(changes: Changes, is_of_tests: Callable[[str], bool]) -> TestEdits:
    old, new = _Version(changes.old, is_of_tests), _Version(changes.new, is_of_tests)
    edited = [name for name in old.parts | new.parts if old.state(name) != new.state(name)]
    before, after = (
        {name: side.listed(name) for name in edited if name in side.parts} for side in (old, new)
    )
    kept = [name for name in before if name in after]
    declared = {one.name: one for side in (old, new) for one in side.declarations.values() if one.is_test}
    tests = {name: one.pattern if one.is_computed else "" for name in edited if (one := declared.get(name))}

    bypassed = [name for name in kept if new.ways_round(name) > old.ways_round(name)]
    old_shared, new_shared = (list(side.shared([side.source.root])) for side in (old, new))
    gained = _literals(new_shared) - _literals(old_shared)
    doubtful = [name for name in kept if _is_any_gone(old.needs(name) - gained, _literals(new.nodes(name)))]
    doubtful += [name for name in bypassed if name not in tests]
    loses_rows = _is_any_gone(
        _literals(_in_tables(old_shared)), _literals([*new_shared, *new.nodes(*edited)])
    )
    if (
        loses_rows
        or any(_bends_checks(node, old, new) for root in changes.added for node in root.walk())
        or any(_stands_in(node, old, new) for node in new.shared(changes.added))
    ):
        before[_SHARED] = []
        doubtful.append(_SHARED)

    added, lost = new.substance(changes.added), old.substance([node for node, _ in changes.lost])
    # What is added to an old hook or mock is an edit of it.
    homes = {node.function for node in added} - changes.fresh
    is_edited = bool(lost) or any(home and home.parent.parent not in new.declarations for home in homes)
    acts = any(all(part.kind != "import_statement" for part in node.lineage()) for node in added)
    return {
        "tests": tests,
        "before": before,
        "after": after,
        "hollow": [name for name in tests if after.get(name) == []],
        "bypassed": bypassed,
        "loses_literals": doubtful,
        "shared_edited": is_edited
        or _ENVIRONMENT.findall(changes.old.data) != _ENVIRONMENT.findall(changes.new.data),
        "shared_added": acts or any("only" in one.modifiers for one in new.declarations.values()),
        "reaches_all": acts
        or any(node.field == "source" and len(node.parent.children) == 2 for node in added),
    }
