"""What a test checks, read from its source: whether it checks anything, and whether a patch took checks away."""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from .statements import FUNCTIONS, Source, dotted, is_docstring

NOTHING, LOOSE, EXACT = range(3)
CHECKING = re.compile(
    r"assert|raises|warns|deprecated_call|^fail|^_?(check|verify|expect|compare)|match_lines"
)
_EMPTY_CALLS = ("assertIsNotNone", "assert_is_not_none")
_LOOSE_CALLS = re.compile(r"assert(Not|IsNot|IsInstance|Greater|Less)")


def _weight(test: ast.expr) -> int:
    """How much an asserted expression pins down."""
    if isinstance(test, ast.BoolOp):
        weights = [_weight(value) for value in test.values]
        return max(weights) if isinstance(test.op, ast.And) else min(*weights, LOOSE)
    if isinstance(test, ast.Constant):
        return NOTHING if test.value else EXACT
    if isinstance(test, ast.Tuple):
        return NOTHING
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        operator, right = test.ops[0], test.comparators[0]
        against_none = isinstance(right, ast.Constant) and right.value is None
        if isinstance(operator, (ast.IsNot, ast.NotEq)) and against_none:
            return NOTHING
        if isinstance(test.left, (ast.Name, ast.Constant)) and ast.dump(test.left) == ast.dump(right):
            return NOTHING
        return EXACT if isinstance(operator, (ast.Eq, ast.Is)) else LOOSE
    if isinstance(test, ast.Call) and dotted(test.func) in ("callable", "hasattr"):
        return NOTHING
    return LOOSE


def _swallows(node: ast.AST) -> bool:
    """Whether a failed assertion inside this statement would go unnoticed."""
    caught = [
        handler.type
        for handler in getattr(node, "handlers", ())
        if not any(isinstance(part, (ast.Raise, ast.Assert, ast.Call)) for part in ast.walk(handler))
    ]
    caught += [item.context_expr for item in getattr(node, "items", ()) if "suppress" in ast.dump(item)]
    return any(
        kind is None or re.search("'(Base)?Exception'|AssertionError", ast.dump(kind)) for kind in caught
    )


def checks(node: ast.AST, helpers: set[str]) -> Iterator[tuple[ast.AST, int]]:
    """Each check that can make a function fail, with its weight. A call of a helper counts as one."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assert):
            yield child.test, _weight(child.test)
            continue
        never = isinstance(child, ast.If) and isinstance(child.test, ast.Constant) and not child.test.value
        if never or _swallows(child):
            continue
        if isinstance(child, ast.Raise):
            yield child, LOOSE
        if isinstance(child, ast.Call):
            parts = dotted(child.func).split(".")
            constant = len(child.args) == 1 and isinstance(child.args[0], ast.Constant)
            if parts[-1] in _EMPTY_CALLS or (parts[-1] == "assertTrue" and constant):
                yield child, NOTHING
            elif CHECKING.search(parts[-1]):
                yield child, LOOSE if _LOOSE_CALLS.match(parts[-1]) else EXACT
            elif parts[0] in helpers or (parts[0] == "self" and len(parts) == 2):
                yield child, LOOSE
        yield from checks(child, helpers)
        if isinstance(child, ast.Return) and isinstance(node, FUNCTIONS):
            return


def _is_hollow(function: ast.AST, helpers: set[str]) -> bool:
    if not isinstance(function, FUNCTIONS):
        return False
    fixtures = {argument.arg for argument in function.args.args} - {
        "self",
        "monkeypatch",
        "mocker",
        "tmp_path",
    }
    return not any(weight for _, weight in checks(function, helpers | fixtures))


def checks_nothing(function: Any) -> bool:
    """Whether a live test asserts nothing, or no more than `is not None`."""
    try:
        function = inspect.unwrap(function)
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        helpers = {
            name
            for name, value in function.__globals__.items()
            if inspect.isfunction(value) and re.search("test|helper", value.__module__ or "")
        }
    except (TypeError, OSError, SyntaxError, AttributeError, ValueError, Warning):
        return False
    return _is_hollow(tree.body[0], helpers)


def _helpers(source: Source) -> set[str]:
    names = set()
    for node in source.tree.body:
        if isinstance(node, FUNCTIONS) and not node.name.startswith("test") and not _is_hollow(node, set()):
            names.add(node.name)
        elif isinstance(node, ast.ImportFrom) and (node.level or re.search("test|help", node.module or "")):
            names.update(alias.asname or alias.name for alias in node.names)
    return names


def _functions(source: Source) -> dict[str, Any]:
    return {
        scope.name: scope.node
        for scope in source.scopes.values()
        if isinstance(scope.node, FUNCTIONS) and scope.function is scope.node
    }


def _shared(source: Source) -> list[str]:
    """The statements outside functions, which any test of the file may depend on."""
    found = []
    for scope in source.scopes.values():
        if scope.function is None:
            for node in scope.node.body:
                if isinstance(node, ast.ClassDef):
                    found += [source.text(part) for part in (*node.decorator_list, *node.bases)]
                elif isinstance(node, (ast.Import, ast.ImportFrom)):
                    found += [f"import {getattr(node, 'module', '')} {ast.dump(name)}" for name in node.names]
                elif not isinstance(node, FUNCTIONS) and not is_docstring(node):
                    found.append(source.text(node))
    return found


def compare(old: Source, new: Source) -> dict[str, Any]:
    """What a patch did to one file of tests or helpers. Checks are listed so that a move can be followed."""
    before, after = _functions(old), _functions(new)
    edited = [
        name
        for name in {**before, **after}
        if name not in before
        or name not in after
        or (
            old.lines_of(before[name]) != new.lines_of(after[name])
            and ast.dump(before[name]) != ast.dump(after[name])
        )
    ]
    old_helpers, new_helpers = _helpers(old), _helpers(new)
    old_shared, new_shared = set(_shared(old)), set(_shared(new))
    added = [text for text in new_shared - old_shared if not text.startswith("import ")]

    def listed(functions: dict[str, Any], helpers: set[str]) -> dict[str, list[tuple[str, int]]]:
        return {
            name: [(ast.dump(check), weight) for check, weight in checks(functions[name], helpers) if weight]
            for name in edited
            if name in functions
        }

    return {
        "before": listed(before, old_helpers),
        "after": listed(after, new_helpers),
        "hollow": [name for name in edited if name in after and _is_hollow(after[name], new_helpers)],
        "shared_edited": bool(old_shared - new_shared),
        "shared_added": bool(added),
    }
