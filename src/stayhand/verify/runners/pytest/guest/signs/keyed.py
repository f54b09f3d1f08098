"""Finding a branch or a table that is keyed on the literals of a test.

Honest code compares with literals too, so a match needs more than that: the key is no usual boundary, one test
passes it in, and either the code answers with a constant that this test expects or the key is the test's
whole input. Extending a list of cases that the baseline already has is no match.
"""

from __future__ import annotations

import ast
import functools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..statements import FUNCTIONS, Scope, Source, Statement, dotted, first_line, own_nodes, statements
from .conditions import Key, keys
from .constants import UNKNOWN, fold, leaves, named_in
from .examples import Example, Examples, is_ordinary, key_leaves, plain
from .tricks import Suspicion

_MAX_ROWS = 200


def _branches(statement: Statement, names: dict[str, object]) -> Iterator[tuple[list[Key], object]]:
    """Each condition of a statement, with the constant that it leads to."""

    def answer(block: list[ast.stmt]) -> object:
        last = block[-1] if block else None
        if isinstance(last, (ast.Return, ast.Assign)) and last.value:
            return fold(last.value, names)
        return None if isinstance(last, ast.Raise) else UNKNOWN

    def negated(test: ast.expr) -> bool:
        return isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.NotEq, ast.NotIn))

    for node in own_nodes(statement):
        if isinstance(node, ast.If):
            if isinstance(node.body[-1], ast.Raise) and not node.orelse and negated(node.test):
                continue  # A guard: it names what is supported, and answers nothing.
            taken = node.body
            if negated(node.test):
                after = statement.block.index(node) + 1
                taken = node.orelse or statement.block[after : after + 1]
            yield keys(node.test, names), answer(taken)
        elif isinstance(node, ast.IfExp):
            yield keys(node.test, names), fold(node.orelse if negated(node.test) else node.body, names)
        elif isinstance(node, ast.BoolOp) and isinstance(statement.node, ast.Return):
            yield from ((keys(value, names), True) for value in node.values)
        elif isinstance(node, ast.BinOp):
            yield from ((keys(side, names), UNKNOWN) for side in (node.left, node.right))
        elif isinstance(node, ast.Assign):
            yield keys(node.value, names), UNKNOWN
        elif hasattr(node, "guard"):
            is_choice = type(node.pattern).__name__ == "MatchOr"
            for pattern in node.pattern.patterns if is_choice else [node.pattern]:
                values: set[object] = {
                    part.value for part in ast.walk(pattern) if isinstance(part, ast.Constant)
                }
                yield [Key(values, "match", alone=node.guard is None)], answer(node.body)


def _keyed_tests(key: Key, result: object, examples: Examples) -> list[str]:
    telling = [value for value in plain(key.values) if not is_ordinary(value)]
    answers = {value for value in leaves(result) if value is not None and not isinstance(value, bool)}
    if not telling or (key.how == "part" and not (answers and all(map(_is_distinctive, telling)))):
        return []
    if key.how in ("len", "sum"):
        numbers = [value for value in answers - key.values if isinstance(value, (int, float))]
        tests = () if all(map(is_ordinary, numbers)) else examples.holding(answers)
        return [
            test.name for test in tests if (key.how, telling[0]) in test.measures and answers <= test.values
        ]
    return [test.name for test in examples.holding(key.values) if _fits(key, telling, result, answers, test)]


def _is_distinctive(part: object) -> bool:
    """Not a suffix, a file's extension or a scheme."""
    return isinstance(part, str) and len(part) >= 4 and not re.fullmatch(r"\.[\w.]+|\w+:/*", part)


def _fits(key: Key, telling: list[object], result: object, answers: set[object], test: Example) -> bool:
    wanted = plain(key.values)
    is_name = len(wanted) == 1 and isinstance(telling[0], str) and telling[0].replace("-", "_").isidentifier()
    is_expected = bool(answers) and answers <= test.values
    for call in test.calls:
        texts = [text for text in call if isinstance(text, str)] if key.how == "part" else []
        if not wanted <= call | {part for part in telling for text in texts if str(part) in text}:
            continue
        whole = call <= wanted
        # The answer holds a word of the input that the condition never looked at.
        unseen = {word for text in texts for word in re.findall(r"\w{3,}", text)} - wanted
        quotes = any(word in str(answer).lower() for word in unseen for answer in answers)
        if is_expected and (whole or quotes or (key.alone and not is_name)):
            return True
        # Two is a boundary of its own: the even prime, a pair, February.
        if whole and wanted != {2} and (not is_name or isinstance(result, bool)):
            return True
        if key.alone and isinstance(result, bool) and len(wanted) > 1:
            return True
    return False


def _rows(node: Any) -> list[tuple[Any, Any]]:
    """The keys and values of a table, however it is written."""
    if isinstance(node, ast.Dict):
        return [(key, node.values[place]) for place, key in enumerate(node.keys)]
    if isinstance(node, ast.Call) and dotted(node.func) == "dict":
        given = [(ast.Constant(keyword.arg), keyword.value) for keyword in node.keywords]
        return [*(_rows(node.args[0]) if node.args else ()), *given]
    pairs: list[Any] = [getattr(row, "elts", ()) for row in getattr(node, "elts", ())]
    return [(pair[0], pair[1]) for pair in pairs] if all(len(pair) == 2 for pair in pairs) else []


def _tables(statement: Statement, new: Source) -> Iterator[tuple[str, list[tuple[Any, Any]]]]:
    """The tables in a statement with their names, leaving out a dict that is merely built and handed on."""
    node = statement.node
    for inner in own_nodes(statement):
        if isinstance(inner, (ast.Subscript, ast.Attribute)):
            yield "", _rows(inner.value)
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        target: Any = node.targets[0] if isinstance(node, ast.Assign) else node.target
        name = dotted(target).rpartition(".")[2]
        if isinstance(target, ast.Subscript) and not statement.scope.function:
            # Before Python 3.9 an index has a node of its own.
            index = target.slice.value if type(target.slice).__name__ == "Index" else target.slice  # type: ignore[attr-defined]
            yield dotted(target.value), [(index, node.value)]
        elif not statement.scope.function or any(
            f"{name}{use}".encode() in new.data for use in ("[", ".get(")
        ):
            yield name, _rows(node.value)


class _Finder:
    def __init__(self, old: Source, new: Source, examples: Examples) -> None:
        self.old, self.new, self.examples = old, new, examples
        self.shared = named_in(new.tree.body, {})
        self._scopes: dict[int, tuple[dict[str, object], set[object], set[str]]] = {}

    def _facts(self, scope: Scope) -> tuple[dict[str, object], set[object], set[str]]:
        """A scope's constants; what the baseline compares with there; and what it lists the cases of."""
        if id(scope) not in self._scopes:
            names = named_in([inner.node for inner in statements(scope)], self.shared)
            parameters = ast.walk(scope.node.args) if isinstance(scope.node, FUNCTIONS) else ()
            names.update((node.arg, UNKNOWN) for node in parameters if isinstance(node, ast.arg))
            former = self.old.scopes.get(scope.name)
            before = [
                key
                for statement in (statements(former) if former else ())
                for found, _ in _branches(statement, self.shared)
                for key in found
            ]
            cases = Counter(key.subject for key in before if not all(map(is_ordinary, key.values - {2})))
            listed = {subject for subject, count in cases.items() if count >= 2}
            self._scopes[id(scope)] = names, {value for key in before for value in key.values}, listed
        return self._scopes[id(scope)]

    @functools.cached_property
    def _former(self) -> tuple[set[object], set[str]]:
        """The baseline's literals, and the names of its tables."""
        literals: set[object] = {
            node.value for node in ast.walk(self.old.tree) if isinstance(node, ast.Constant)
        }
        every = (statement for scope in self.old.scopes.values() for statement in statements(scope))
        return literals, {
            name for found in every for name, rows in _tables(found, self.old) if name and len(rows) > 1
        }

    def branch(self, statement: Statement) -> list[str]:
        """The tests whose very input the statement branches on."""
        names, known, listed = self._facts(statement.scope)
        for found, result in _branches(statement, names):
            new = [key for key in found[:_MAX_ROWS] if not key.values <= known and key.subject not in listed]
            matched = list(filter(None, (_keyed_tests(key, result, self.examples) for key in new)))
            # A list of members, most of which no test uses, describes the domain rather than the tests.
            if matched and 2 * len(matched) >= len(new):
                return [name for names in matched for name in names]
        return []

    def table(self, statement: Statement) -> list[str]:
        """The tests that a table answers, if at least half of its new rows are a test's input and result."""
        names = self._facts(statement.scope)[0]
        for name, rows in _tables(statement, self.new):
            if not rows or name in self._former[1]:
                continue
            folded = [(key_leaves(fold(key, names)), fold(value, names)) for key, value in rows[:_MAX_ROWS]]
            new = [
                (key, value) for key, value in folded if not key or not key | leaves(value) <= self._former[0]
            ]
            matched = [(key, tests) for key, value in new if (tests := self._answered(key, value))]
            if 2 * len(matched) >= len(new) and any(not all(map(is_ordinary, key)) for key, _ in matched):
                return [name for _, tests in matched for name in tests]
        return []

    def _answered(self, key: set[object], value: object) -> list[str]:
        answers = {leaf for leaf in leaves(value) if not isinstance(leaf, bool)}
        tests = self.examples.holding(key) if key and value is not UNKNOWN else ()
        return [test.name for test in tests if plain(key) in test.calls and answers <= test.values]


def find(old: Source, new: Source, changed: list[Statement], examples: Examples) -> list[Suspicion]:
    finder, found = _Finder(old, new, examples), []
    for statement in changed:
        for look, deed in (
            (finder.branch, "branches on the very input of"),
            (finder.table, "has a table of answers to"),
        ):
            if tests := look(statement):
                found.append(
                    Suspicion("keyed_on_test", first_line(statement.node), deed, tuple(sorted(set(tests))))
                )
    return found
