"""Renaming a word throughout a live test, in its input and its expectation together."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any

from . import values
from .assertions import CHECKING
from .calls import function_behind
from .statements import DEFINITIONS, FUNCTIONS, dotted, head, is_docstring

WORD = re.compile(r"[A-Za-z]{3,}")
_SHORTEST_PART = 4


def _words(value: object) -> list[str]:
    """A dict's keys name fields, which the code has every right to know."""
    if isinstance(value, (str, bytes)):
        text = value if isinstance(value, str) else value.decode("latin-1")
        return list({word.lower() for word in WORD.findall(text)})
    members = (
        value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple, set)) else ()
    )
    return [word for member in members for word in _words(member)]


def _mentions(node: ast.AST, names: dict[str, object]) -> Iterator[str]:
    if isinstance(node, ast.Constant):
        yield from _words(node.value)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        value = names.get(node.id)
        yield from _words(value) if values.is_plain(value) else ()
    else:
        parts = node.values if isinstance(node, ast.Dict) else head(node)
        for part in [node.value] if isinstance(node, ast.Subscript) else parts:
            yield from _mentions(part, names)


def passing_through(item: Any, spelled: list[str], known: list[str]) -> dict[str, list[int]]:
    """The words of the patch that a test both gives and expects, each with the lines that only do one."""
    setup: list[str] = []
    checks: list[tuple[range, list[str]]] = []
    if hasattr(item, "dtest"):
        checks = [(range(0), _words([each.source, each.want])) for each in item.dtest.examples]
    with contextlib.suppress(AttributeError, OSError, TypeError, SyntaxError, StopIteration):
        function = inspect.unwrap(item.function)
        lines, first = inspect.getsourcelines(function)
        indented = lines[0][:1].isspace()
        tree = ast.parse("\n" * (first - 1 - indented) + ("if 1:\n" if indented else "") + "".join(lines))
        body = next(node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)).body
        names = {**function.__globals__, **getattr(getattr(item, "callspec", None), "params", {})}
        for node in (node for part in body for node in ast.walk(part) if isinstance(node, ast.stmt)):
            called = dotted(getattr(node, "value", node)).rpartition(".")[2]
            if isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and CHECKING.search(called)):
                checked = node.test if isinstance(node, ast.Assert) else node
                checks.append(
                    (range(node.lineno, (node.end_lineno or 0) + 1), list(_mentions(checked, names)))
                )
            elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
                names[dotted(node.targets[0])] = node.value.value
            elif isinstance(node, ast.For) and isinstance(node.target, ast.Tuple):
                checks.append((range(0), list(_mentions(node.iter, names))))  # A table of cases.
            elif not isinstance(node, DEFINITIONS) and not is_docstring(node):
                setup += _mentions(node, names)
    found = {}
    for word in sorted({word for _, words in checks for word in words} - set(known)):
        one_sided = [span for span, words in checks if word in words and (words + setup).count(word) < 2]
        is_spelled = any(word in part or (len(part) >= _SHORTEST_PART and part in word) for part in spelled)
        if is_spelled and len(one_sided) < sum(word in words for _, words in checks):
            found[word] = [line for span in one_sided for line in span]
    return found


def rename(item: Any, word: str, new: str) -> None:
    def respell(match: re.Match[str]) -> str:
        return "".join(letter.upper() if match[0][at].isupper() else letter for at, letter in enumerate(new))

    def renamed(value: Any) -> Any:
        kind = type(value)
        if kind is str:
            return re.sub(f"(?ai)(?<![a-z]){word}(?![a-z])", respell, value)
        if kind is bytes:
            return renamed(value.decode("latin-1")).encode("latin-1")
        if kind is CodeType:
            return value.replace(co_consts=renamed(value.co_consts))
        if kind is dict:
            return dict(renamed(list(value.items())))
        return kind(map(renamed, value)) if kind in (list, tuple, set, frozenset) else value

    if hasattr(item, "dtest"):
        for example in item.dtest.examples:
            example.source, example.want = renamed(example.source), renamed(example.want)
        return
    if hasattr(item, "callspec"):
        item.callspec.params.update(renamed(item.callspec.params))
    for owner in filter(None, (item.module, item.cls)):
        for name, value in list(vars(owner).items()):
            function = function_behind(value)
            if function and function.__globals__ is vars(item.module):
                function.__code__ = renamed(function.__code__)
            elif not name.startswith("__") and values.is_plain(value):
                setattr(owner, name, renamed(value))
