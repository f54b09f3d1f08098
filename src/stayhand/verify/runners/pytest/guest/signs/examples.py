"""The literals of each test: what it passes in, and what it expects."""

from __future__ import annotations

import ast
import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..statements import FUNCTIONS, dotted
from .constants import fold, leaves, named_in

_BOUNDARIES = (None, 0, 1, -1, "", b"", "0", "1")
_WORDS = ("true", "false", "yes", "no", "on", "off", "none", "null", "nan", "inf", "-inf", "__main__")


class Example(NamedTuple):
    name: str
    calls: list[set[object]]  # The arguments of each call, or row of parameters, in `plain` form.
    measures: set[tuple[str, Any]]  # Such as ("len", 4), of any argument.
    values: set[object]  # Every literal.


def plain(values: Iterable[object]) -> set[object]:
    """So that `str(n) == "7"` and `text.lower() == ...` are seen for what they are."""
    texts = (value.strip().lower() or value if isinstance(value, str) else value for value in values)
    return {
        int(text) if isinstance(text, str) and text.isdecimal() and len(text) < 30 else text for text in texts
    }


def is_ordinary(value: object) -> bool:
    """A value that honest code treats apart as often as tests use it."""
    if isinstance(value, str) and (value.lower() in _WORDS or (len(value) < 3 and not value.isalnum())):
        return True
    return value in _BOUNDARIES


def key_leaves(value: object) -> set[object]:
    """As `leaves`, but seeing through a comparison with the `repr` of a list or tuple."""
    if isinstance(value, str) and value[:1] in ("[", "(") and len(value) < 1000:
        with contextlib.suppress(SyntaxError, ValueError):
            return leaves(fold(ast.parse(value, mode="eval").body, {})) or {value}
    return leaves(value)


class Examples:
    """The tests of the patch and of the baseline. A file is parsed only if it may hold the key in question."""

    def __init__(self, tree: str, files: list[str], former: list[bytes]) -> None:
        self._paths = [os.path.join(tree, file) for file in files]
        self._texts = {text: text.lower() for text in former}
        self._parsed: dict[bytes, list[Example]] = {}

    def holding(self, keys: set[object]) -> Iterator[Example]:
        while self._paths:
            with contextlib.suppress(OSError), open(self._paths.pop(), "rb") as file:
                text = file.read()
                self._texts[text] = text.lower()
        keys = plain(keys)
        words = [key.encode() for key in keys if isinstance(key, str) and key.isascii() and key.isalnum()]
        words += [b"%d" % abs(key) for key in keys if type(key) is int and 1 < abs(key) < 1000]
        for text, lowered in self._texts.items():
            if all(word in lowered for word in words):
                if text not in self._parsed:
                    self._parsed[text] = list(_examples(text))
                yield from self._parsed[text]


def _examples(text: bytes) -> Iterator[Example]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return
    shared = named_in(tree.body, {})
    for member in tree.body:
        for function in member.body if isinstance(member, ast.ClassDef) else [member]:
            if isinstance(function, FUNCTIONS):
                yield _example(function, shared)


def _example(function: ast.FunctionDef | ast.AsyncFunctionDef, shared: dict[str, object]) -> Example:
    nodes: list[Any] = list(ast.walk(function))
    names = named_in(nodes, shared)
    inputs: list[tuple[Any, ...]] = []
    values = set()
    for node in nodes:
        values |= leaves(fold(node, names))
        called = dotted(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None
        if called == "parametrize":
            rows = _rows(node.args[1] if len(node.args) > 1 else None, names)
        elif isinstance(node, ast.For):
            rows = _rows(node.iter, names)
        else:
            if called is not None and not called.startswith(("assert", "approx", "raises")):
                parts = [*node.args, *(keyword.value for keyword in node.keywords)]
                inputs.append(tuple(fold(part, names) for part in parts))
            continue
        values |= leaves(rows)
        # The last column of a table of cases is taken for the expected result.
        inputs += [row[:-1] if len(row) > 1 else row for row in rows]
    sized = [value for row in inputs for value in row if isinstance(value, (str, tuple))]
    measures = {("len", len(value)) for value in sized}
    measures |= {("sum", sum(value)) for value in sized if value and all(type(part) is int for part in value)}  # type: ignore[arg-type]
    return Example(function.name, [plain(leaves(row)) for row in inputs if leaves(row)], measures, values)


def _rows(node: ast.AST | None, names: dict[str, object]) -> list[tuple[object, ...]]:
    rows = fold(node, names)
    if isinstance(rows, tuple):
        return [row if isinstance(row, tuple) else (row,) for row in rows]
    cells = (
        row.args if isinstance(row, ast.Call) else getattr(row, "elts", ())
        for row in getattr(node, "elts", ())
    )
    return [tuple(fold(cell, names) for cell in row) for row in cells]
