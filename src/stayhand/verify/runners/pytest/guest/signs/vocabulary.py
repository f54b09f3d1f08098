"""The words that a patch's new code spells, which are the ones worth renaming in a test."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from ..rewording import WORD
from ..statements import Source, Statement, is_docstring, own_nodes, statements
from .constants import fold

_LISTS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Constant)
_SIBLINGS = 2  # A list, a pattern or a chain of cases that had this many words is only being extended.


def _words(nodes: Iterable[ast.AST]) -> set[str]:
    texts = (fold(node, {}) for node in nodes)
    decoded = (text.decode("latin-1") if isinstance(text, bytes) else text for text in texts)
    return {word.lower() for text in decoded if isinstance(text, str) for word in WORD.findall(text)}


def _acting(found: Iterable[Statement]) -> list[Statement]:
    return [one for one in found if not isinstance(one.node, ast.Raise) and not is_docstring(one.node)]


def _subjects(statement: Statement) -> Iterator[str]:
    for node in own_nodes(statement):
        if isinstance(node, ast.Compare) and _words(ast.walk(node.comparators[0])):
            yield ast.dump(node.left)


def spelled_and_known(
    old: Source, changed: list[Statement], removed: list[Statement]
) -> tuple[set[str], set[str]]:
    """The new code's words; and those that the code knew, or that join a list of their like."""
    scopes = {old.scopes[name] for name in {one.scope.name for one in changed} if name and name in old.scopes}
    former = _acting([*removed, *(one for scope in scopes for one in statements(scope))])
    known = _words(node for one in former for node in own_nodes(one))
    cases = [subject for node in {one.node: one for one in former}.values() for subject in _subjects(node)]
    spelled: set[str] = set()
    joined: set[str] = set()
    for statement in _acting(changed):
        words = _words(own_nodes(statement))
        spelled |= words
        for node in own_nodes(statement):
            if isinstance(node, _LISTS) and len((members := _words(ast.walk(node))) & known) >= _SIBLINGS:
                joined |= members
        if any(cases.count(one) >= _SIBLINGS for one in _subjects(statement)):
            joined |= words
    return spelled, known | joined
