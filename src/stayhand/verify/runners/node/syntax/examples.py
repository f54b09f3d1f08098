"""Where the tests give a value, and what they expect of it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.verify.runners.node.syntax.checks import chain, ends_chain
from stayhand.verify.runners.node.syntax.outline import TABLES, Outline
from stayhand.verify.runners.node.syntax.project import Project
from stayhand.verify.runners.node.syntax.tree import Node, Source

_MAX_PLACES = 200


class Example(NamedTuple):
    test: str  # Or the file, for a table outside the tests.
    expected: set[str]


class _File(Outline):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.given: dict[str, list[Node]] = defaultdict(list)
        self.expected: dict[Node | None, set[str]] = defaultdict(set)  # By test.
        for node in source.nodes:
            if node.parent.kind in ("arguments", "array", "pair") and node.field != "key":
                text, call = self.names.constant(node), _call_around(node)
                if _is_expected(call):
                    self.expected[self._test_of(node)] |= self._values(node)
                elif text and not (call in self.declarations and node.parent.kind == "arguments"):
                    self.given[text].append(node)

    def _test_of(self, node: Node) -> Node | None:
        return next((part for part in node.lineage() if part in self.owners), None)

    def _values(self, node: Node) -> set[str]:
        parts = self.names.value(node).walk() if node.kind == "identifier" else [node]
        return set(filter(None, map(self.names.constant, parts)))

    def example(self, given: Node) -> Example:
        test, call = self._test_of(given), _call_around(given)
        name = self.owners[test] if test else self.source.path
        is_in_table = given.parent.kind != "arguments" and (
            not test or (call and chain(call)[1][-1] in TABLES)
        )
        if not is_in_table:
            return Example(name, self.expected[test])
        row = given.parent.parent if given.parent.kind == "pair" else given.parent
        others = (part for cell in row.children[:_MAX_PLACES] for part in cell.walk() if part is not given)
        return Example(name, set(filter(None, map(self.names.constant, others))))


def _call_around(node: Node) -> Node | None:
    return next((part.parent for part in node.lineage() if part.kind == "arguments"), None)


def _is_expected(call: Node | None) -> bool:
    return call is not None and ends_chain(call) and chain(call)[1][0] in ("expect", "assert")


class Examples:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._files: dict[str, _File] = {}

    def giving(self, value: str, or_more: bool) -> Iterator[Example]:
        """Each test or row that gives the value, or if asked a text that holds it."""
        longest = max(re.findall(r"\w+", value), key=len, default="")
        for source in self.project.naming(longest, "test"):
            if source.path not in self._files:
                self._files[source.path] = _File(source)
            file = self._files[source.path]
            texts = [text for text in file.given if value in text] if or_more else [value]
            places = [node for text in texts for node in file.given.get(text, ())]
            yield from map(file.example, places[:_MAX_PLACES])
