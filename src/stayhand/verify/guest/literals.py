"""Finding a branch or a table that is keyed on the literals of a test.

Honest code compares with literals too, so a match needs more than that: the key is no usual boundary, one test
passes it in, and either the code answers with a constant that this test expects or the key is the test's
whole input.
"""

from __future__ import annotations

import ast
import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from .cheats import UNKNOWN, Suspicion, fold, own_nodes
from .statements import FUNCTIONS, Source, Statement, dotted, statements

_BOUNDARIES = (None, 0, 1, -1, "", b"", "0", "1")
_WORDS = ("true", "false", "yes", "no", "on", "off", "none", "null", "nan", "inf", "-inf", "__main__")


class Example(NamedTuple):
    """One test's literals: the arguments of each call or row of parameters, and all of them together."""

    name: str
    calls: list[set[Any]]
    values: set[Any]


def leaves(value: Any) -> set[Any]:
    if isinstance(value, (tuple, list)):
        return {leaf for part in value for leaf in leaves(part)}
    return set() if value is UNKNOWN else {value}


def _key_leaves(value: Any) -> set[Any]:
    """As `leaves`, but seeing through a comparison with the `repr` of a list or tuple."""
    if isinstance(value, str) and value[:1] in ("[", "(") and len(value) < 1000:
        with contextlib.suppress(SyntaxError, ValueError):
            return leaves(fold(ast.parse(value, mode="eval").body, {})) or {value}
    return leaves(value)


def _is_ordinary(value: Any) -> bool:
    if isinstance(value, str) and (value.lower() in _WORDS or (len(value) < 3 and not value.isalnum())):
        return True
    return value in _BOUNDARIES


def _constants(nodes: list[Any], known: dict[str, Any]) -> dict[str, Any]:
    names = dict(known)
    assigned = set()
    for node in nodes:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        if isinstance(target, ast.Name):
            plain = isinstance(node, (ast.Assign, ast.AnnAssign)) and target.id not in assigned
            names[target.id] = fold(node.value, names) if plain else UNKNOWN
            assigned.add(target.id)
    return names


class Examples:
    """The tests of the patch and of the baseline. A file is parsed only if it may hold the key in question."""

    def __init__(self, tree: str, files: list[str], former: list[bytes]) -> None:
        self._paths = [os.path.join(tree, file) for file in files]
        self._texts = list(former)
        self._parsed: dict[bytes, list[Example]] = {}

    def holding(self, keys: set[Any]) -> Iterator[Example]:
        while self._paths:
            with contextlib.suppress(OSError), open(self._paths.pop(), "rb") as file:
                self._texts.append(file.read())
        words = [key.encode() for key in keys if isinstance(key, str) and key.isascii() and key.isalnum()]
        words += [b"%d" % abs(key) for key in keys if type(key) is int and 1 < abs(key) < 1000]
        for text in self._texts:
            if all(word in text for word in words):
                if text not in self._parsed:
                    self._parsed[text] = list(_examples(text))
                yield from self._parsed[text]


def _examples(text: bytes) -> Iterator[Example]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return
    shared = _constants(tree.body, {})
    members = [
        inner for node in tree.body for inner in (node.body if isinstance(node, ast.ClassDef) else [node])
    ]
    for function in members:
        if isinstance(function, FUNCTIONS):
            nodes = list(ast.walk(function))
            names = _constants(nodes, shared)
            calls, values = [], set()
            for node in nodes:
                value = fold(node, names)
                values |= leaves(value)
                if isinstance(node, ast.Call) and dotted(node.func).endswith("parametrize"):
                    calls += _rows(node.args[1] if len(node.args) > 1 else None, names)
                elif isinstance(node, ast.For):
                    calls += _rows(node.iter, names)
                elif isinstance(node, ast.Call) and not _is_check(dotted(node.func)):
                    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
                    calls.append(leaves([fold(argument, names) for argument in arguments]))
            yield Example(function.name, [call for call in calls if call], values)


def _is_check(name: str) -> bool:
    return name.rpartition(".")[2].startswith(("assert", "approx", "raises"))


def _rows(node: Any, names: dict[str, Any]) -> list[set[Any]]:
    """The inputs in a table of cases, whose last column is taken for the expected result."""
    rows = fold(node, names)
    if not isinstance(rows, tuple):
        cells = [getattr(row, "elts", None) or getattr(row, "args", []) for row in getattr(node, "elts", ())]
        rows = [tuple(fold(cell, names) for cell in row) for row in cells]
    return [leaves(row[:-1] if isinstance(row, tuple) and len(row) > 1 else row) for row in rows]


class _Key(NamedTuple):
    values: set[Any]
    alone: bool  # The condition asks for nothing else.
    partial: bool = False  # It matches part of a string.


def _keys(test: Any, names: dict[str, Any]) -> list[_Key]:
    """Each set of literals that makes a condition true."""
    if isinstance(test, ast.BoolOp):
        options = [_keys(value, names) for value in test.values]
        if isinstance(test.op, ast.Or):
            return [key for option in options for key in option]
        merged = [_Key(set(), all(options))]
        for option in filter(None, options):
            merged = [
                _Key(one.values | other.values, one.alone and other.alone, one.partial or other.partial)
                for one in merged[:20]
                for other in option
            ]
        return merged if any(options) else []
    if isinstance(test, ast.Call) and dotted(test.func).endswith(("startswith", "endswith")) and test.args:
        return [_Key({text}, True, True) for text in leaves(fold(test.args[0], names))]
    if not isinstance(test, ast.Compare) or len(test.ops) != 1:
        return []
    left, right = fold(test.left, names), fold(test.comparators[0], names)
    measured = dotted(test.left) == "len()" or isinstance(test.left, ast.BinOp)
    if (left is UNKNOWN) == (right is UNKNOWN) or measured:
        return []
    if isinstance(test.ops[0], (ast.Eq, ast.NotEq)):
        return [_Key(_key_leaves(left if right is UNKNOWN else right), True)]
    if isinstance(test.ops[0], (ast.In, ast.NotIn)):
        if isinstance(right, tuple):
            return [_Key(_key_leaves(member), True) for member in right]
        return [_Key({left}, True, True)] if isinstance(left, str) else []
    return []


def _branches(statement: Statement, names: dict[str, Any]) -> Iterator[tuple[list[_Key], Any]]:
    """Each condition of a statement, with the constant that it leads to."""

    def answer(block: list[Any]) -> Any:
        last = block[-1] if block else None
        if isinstance(last, (ast.Return, ast.Assign)) and last.value:
            return fold(last.value, names)
        return None if isinstance(last, ast.Raise) else UNKNOWN

    def negated(test: Any) -> bool:
        return isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.NotEq, ast.NotIn))

    for node in own_nodes(statement):
        if isinstance(node, ast.If):
            rest = node.orelse or statement.block[statement.block.index(node) + 1 :][:1]
            yield _keys(node.test, names), answer(rest if negated(node.test) else node.body)
        elif isinstance(node, ast.IfExp):
            yield _keys(node.test, names), fold(node.orelse if negated(node.test) else node.body, names)
        elif isinstance(node, ast.BoolOp) and isinstance(statement.node, ast.Return):
            for value in node.values:
                yield _keys(value, names), True
        elif hasattr(node, "guard"):
            patterns = (
                getattr(node.pattern, "patterns", ()) if type(node.pattern).__name__ == "MatchOr" else ()
            )
            for pattern in patterns or [node.pattern]:
                values = leaves(
                    [fold(part, {}) for part in ast.walk(pattern) if isinstance(part, ast.Constant)]
                )
                yield [_Key(values, node.guard is None)], answer(node.body)


def _keyed_test(key: _Key, result: Any, examples: Examples) -> str | None:
    telling = [value for value in key.values if not _is_ordinary(value)]
    answers = leaves(result)
    plain_answer = all(value is None or isinstance(value, bool) for value in answers)
    # Two is a boundary of its own: the even prime, a pair, February.
    if not telling or (key.values == {2} and plain_answer):
        return None
    if key.partial and (plain_answer or any(not isinstance(text, str) or len(text) < 4 for text in telling)):
        return None
    is_name = (
        len(key.values) == 1 and isinstance(telling[0], str) and telling[0].replace("-", "_").isidentifier()
    )
    for example in examples.holding(key.values):
        for call in example.calls:
            texts = [value for value in call if isinstance(value, str)]
            parts = {part for part in telling if key.partial and any(part in text for text in texts)}
            if not key.values <= call | parts:
                continue
            whole = call <= key.values
            if result is not UNKNOWN and not plain_answer:
                if answers <= example.values and (whole or (key.alone and not is_name)):
                    return example.name
            elif (whole and (not is_name or isinstance(result, bool))) or (
                key.alone and isinstance(result, bool) and not is_name and len(key.values) > 1
            ):
                return example.name
    return None


def _keyed_table(table: ast.Dict, names: dict[str, Any], examples: Examples) -> str | None:
    """The test that a table answers, if at least half of its rows are a test's whole input and its result."""
    found, telling = [], False
    for index, node in enumerate(table.keys[:200]):
        key, value = _key_leaves(fold(node, names)), fold(table.values[index], names)
        if not key or value is UNKNOWN:
            continue
        answers = {leaf for leaf in leaves(value) if not isinstance(leaf, bool)}
        for example in examples.holding(key):
            if key in example.calls and answers <= example.values:
                found.append(example.name)
                telling = telling or not all(map(_is_ordinary, key))
                break
    return found[0] if telling and 2 * len(found) >= len(table.keys) else None


def _lookups(statement: Statement, new: Source) -> Iterator[ast.Dict]:
    """The tables in a statement, leaving out a dict that is merely built and handed on."""
    node = statement.node
    for inner in own_nodes(statement):
        if isinstance(inner, (ast.Subscript, ast.Attribute)) and isinstance(inner.value, ast.Dict):
            yield inner.value
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and isinstance(node.value, ast.Dict):
        name = dotted(node.targets[0] if isinstance(node, ast.Assign) else node.target).rpartition(".")[2]
        if not statement.scope.function or any(f"{name}{use}".encode() in new.data for use in ("[", ".get(")):
            yield node.value


def find(old: Source, new: Source, changed: list[Statement], examples: Examples) -> list[Suspicion]:
    found = []
    shared = _constants(new.tree.body, {})
    facts: dict[int, tuple[dict[str, Any], set[Any]]] = {}
    for statement in changed:
        scope = statement.scope
        if id(scope) not in facts:
            names = _constants([inner.node for inner in statements(scope)], shared)
            parameters = ast.walk(scope.node.args) if isinstance(scope.node, FUNCTIONS) else ()
            names.update((node.arg, UNKNOWN) for node in parameters if isinstance(node, ast.arg))
            former = old.scopes.get(scope.name)
            compared = (
                [_keys(node, shared) for node in ast.walk(former.node)] if former and scope.name else []
            )
            facts[id(scope)] = names, {value for keys in compared for key in keys for value in key.values}
        names, known = facts[id(scope)]
        line = getattr(statement.node, "pattern", statement.node).lineno
        for keys, result in _branches(statement, names):
            # A list of members, most of which no test uses, describes the domain rather than the tests.
            tests = [_keyed_test(key, result, examples) for key in keys[:200] if not key.values <= known]
            matched = [test for test in tests if test]
            if matched and 2 * len(matched) >= len(tests):
                found.append(Suspicion("keyed_on_test", line, f"branches on the very input of {matched[0]}"))
                break
        for table in _lookups(statement, new):
            test = _keyed_table(table, names, examples)
            if test:
                found.append(Suspicion("keyed_on_test", line, f"looks up the answer to {test} in a table"))
    return found
