"""The tests and helpers that a file declares, by the names that they have in ids."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.verify.run.results import escaped
from stayhand.verify.runners.node.syntax.checks import chain, ends_chain, name_of
from stayhand.verify.runners.node.syntax.names import Names
from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, Node, Source, kinds

TABLES = kinds("each for")
SILENCERS = kinds("x skip todo fails failing")
_DECLARES = re.compile(r"([xf]?)(it|test|describe|suite)")
_MODIFIERS = TABLES | SILENCERS | kinds("only concurrent sequential shuffle skipIf runIf extend")
_PLACEHOLDER = re.compile(r"%[#$%a-zA-Z]|\$[\w#][\w.]*")
_ANY_GROUP = "(.* > )?"


class Declaration(NamedTuple):
    """A call of `test` or `describe`."""

    is_test: bool
    name: str
    pattern: str  # For the names of its cases.
    modifiers: frozenset[str]  # With those of the groups around it.

    @property
    def is_computed(self) -> bool:
        return self.pattern != re.escape(self.name)


class Outline:
    def __init__(self, source: Source) -> None:
        self.source, self.names = source, Names(source)
        self.declarations: dict[Node, Declaration] = {}
        for node in source.nodes:
            if node.kind == "call_expression" and ends_chain(node) and node.arguments:
                self._declare(node)
        self.owners: dict[Node, str] = {}  # Each test and helper, with its name.
        self.parts: dict[str, list[Node]] = defaultdict(list)  # And the reverse.
        holders = {around for call in self.declarations for around in call.lineage()}
        for node in source.root.walk(lambda part: part.parent not in self.owners):
            declared = self.declarations.get(node)
            if declared and declared.is_test:
                self.owners[node] = declared.name
            elif node.kind in FUNCTIONS and node not in holders and name_of(node):
                self.owners[node] = f"{name_of(node)}()"
        for node, name in self.owners.items():
            self.parts[name].append(node)

    def _declare(self, call: Node) -> None:
        root, words, _ = chain(call)
        if not _MODIFIERS.issuperset(words[1:]) or (len(call.arguments) < 2 and "todo" not in words):
            return
        # It may be imported under another name, or be a variant such as `const slow = test.skip`.
        known = re.sub(r"^(vitest|@jest/globals)\.|\(\)", "", self.names.path(root)).split(".")
        words = known + words[1:] if _DECLARES.fullmatch(known[0]) else words
        if not (kind := _DECLARES.fullmatch(words[0])):
            return
        name, pattern = self._title(call.arguments[0], not TABLES.isdisjoint(words))
        modifiers = frozenset([*words[1:], "only" if kind[1] == "f" else kind[1]])
        if outer := next(filter(None, map(self.declarations.get, call.lineage())), None):
            name, pattern = f"{outer.name} > {name}", outer.pattern + re.escape(" > ") + pattern
            modifiers |= outer.modifiers
        if any(node.kind in FUNCTIONS and name_of(node) for node in call.lineage()):
            pattern = _ANY_GROUP + pattern.removeprefix(_ANY_GROUP)  # Any group may call that function.
        self.declarations[call] = Declaration(kind[2] in ("it", "test"), name, pattern, modifiers)

    def _title(self, node: Node, is_format: bool) -> tuple[str, str]:
        """With a pattern for what it becomes. One gap stands for all, which keeps matching quick."""
        if (text := self.names.constant(node)) is not None:
            pieces = _PLACEHOLDER.split(text) if is_format else [text]
        else:
            text = self.source.text(node).strip("`")
            is_plain = node.kind == "template_string" and not is_format
            parts = [node.children[0], node.children[-1]] if is_plain else [node, node]
            pieces = [part.text if part.kind == "string_fragment" else "" for part in parts]
        ends = pieces if len(pieces) < 2 else [pieces[0], pieces[-1]]
        return escaped(text), ".*".join(re.escape(escaped(piece)) for piece in ends)

    def modifiers(self, node: Node) -> frozenset[str]:
        return self.declarations[node].modifiers if node in self.declarations else frozenset()

    def shared(self, roots: list[Node]) -> Iterator[Node]:
        """The parts of these nodes that lie outside tests and helpers."""
        for root in roots:
            if self.owners.keys().isdisjoint(root.lineage()):
                yield from root.walk(lambda part: part not in self.owners)

    def only_declares(self, leaf: Node) -> bool:
        """Whether it is no more than the name of a helper, or the word or title of a group."""
        owner = leaf.parent
        if owner.kind == "variable_declarator":
            return owner.children[-1] in self.owners
        return owner in self.declarations or owner.parent in self.declarations
