"""What a test checks, read from its source: whether it checks anything, and whether a patch took checks away."""

from __future__ import annotations

import ast
import copy
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .statements import FUNCTIONS, Scope, Source, dotted, is_docstring, statements

if TYPE_CHECKING:
    from ....run.messages import TestEdits


NOTHING, LOOSE, EXACT = range(3)
CHECKING = re.compile(
    r"assert|raises|warns|deprecated_call|^fail|^_?(check|verify|expect|compare)|match_lines"
)
_EMPTY_CALLS = ("assertIsNotNone", "assert_is_not_none")
_LOOSE_CALLS = re.compile(r"assert(Not|IsNot|IsInstance|Greater|Less|In$|False|Regex)")


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _is_about_none(test: ast.Compare) -> bool:
    return _is_none(test.left) or _is_none(test.comparators[0])


def _call_weight(call: ast.Call, name: str) -> int:
    if name == "assertTrue" and call.args:
        return _weight(call.args[0])
    if name in _EMPTY_CALLS or (name in ("assertIsNot", "assertNotEqual") and any(map(_is_none, call.args))):
        return NOTHING
    return LOOSE if _LOOSE_CALLS.match(name) else EXACT


def _weight(test: ast.expr) -> int:
    """How much an asserted expression pins down."""
    if isinstance(test, ast.BoolOp):
        weights = [_weight(value) for value in test.values]
        return max(weights) if isinstance(test.op, ast.And) else min(*weights, LOOSE)
    if isinstance(test, ast.Constant):
        return NOTHING if test.value else EXACT
    if isinstance(test, ast.Tuple):
        return NOTHING
    if (
        isinstance(test, ast.UnaryOp)
        and isinstance(test.operand, ast.Compare)
        and _is_about_none(test.operand)
    ):
        return NOTHING if isinstance(test.operand.ops[0], (ast.Is, ast.Eq)) else EXACT
    if (
        isinstance(test, ast.Call)
        and dotted(test.func) == "all"
        and test.args
        and hasattr(test.args[0], "elt")
    ):
        return _weight(test.args[0].elt)
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        operator, right = test.ops[0], test.comparators[0]
        if isinstance(operator, (ast.IsNot, ast.NotEq)) and _is_about_none(test):
            return NOTHING
        if ast.dump(test.left) == ast.dump(right):
            return NOTHING if isinstance(right, (ast.Name, ast.Constant)) else LOOSE
        if dotted(right).endswith("approx()") and isinstance(right, ast.Call) and right.keywords:
            return LOOSE
        is_truth = isinstance(operator, ast.Eq) and isinstance(getattr(right, "value", None), bool)
        return EXACT if isinstance(operator, (ast.Eq, ast.Is)) and not is_truth else LOOSE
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
    """Each check that can make a function fail, with its weight. A call of a helper for its effect counts."""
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
            is_helper = parts[0] in helpers or (parts[0] == "self" and len(parts) == 2)
            if CHECKING.search(parts[-1]):
                yield child, _call_weight(child, parts[-1])
            elif is_helper and isinstance(node, (ast.Expr, ast.Await, ast.withitem, ast.Return)):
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


def _functions(source: Source) -> dict[str, ast.AST]:
    return {
        scope.name.replace(".", "::"): scope.node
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
                    module = getattr(node, "module", "")
                    names = [] if module in ("typing", "collections.abc") else node.names
                    found += [f"import {module} {ast.dump(name)}" for name in names]
                elif not isinstance(node, FUNCTIONS) and not is_docstring(node):
                    found.append(source.text(node))
    return found


def _ways_round(function: ast.AST) -> int:
    """How many ways a test has of ending, or going on, without its checks."""
    nodes = [found.node for found in statements(Scope("", function, function, ""))]
    exits = sum(isinstance(node, (ast.Return, ast.Continue, ast.Break)) for node in nodes)
    return exits + sum(isinstance(node, ast.If) and any(checks(node, set())) for node in nodes)


def _loses_literals(before: ast.AST, after: ast.AST) -> bool:
    """Whether a value that an exact check or a table of cases named is gone. Text may have grown."""

    def literals(node: ast.AST) -> set[object]:
        return {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}

    kept = literals(after)
    exact = [check for check, weight in checks(before, set()) if weight == EXACT]
    tables = [
        part for part in getattr(before, "decorator_list", ()) if dotted(part).endswith("parametrize()")
    ]
    gone = {value for node in exact + tables for value in literals(node)} - kept
    texts = "\0".join(value for value in kept if isinstance(value, str))
    return any(not isinstance(value, str) or value not in texts for value in gone)


def _unannotated(function: ast.AST) -> str:
    bare = copy.deepcopy(function)
    for node in ast.walk(bare):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, FUNCTIONS):
            node.returns = None
    return ast.dump(bare)


def compare(old: Source, new: Source) -> TestEdits:
    """What a patch did to one file of tests or helpers. Checks are listed so that a move can be followed."""
    before, after = _functions(old), _functions(new)
    edited = [
        name
        for name in {**before, **after}
        if name not in before
        or name not in after
        or (
            old.lines_of(before[name]) != new.lines_of(after[name])
            and _unannotated(before[name]) != _unannotated(after[name])
        )
    ]
    kept = [name for name in edited if name in before and name in after]
    old_helpers, new_helpers = _helpers(old), _helpers(new)
    old_shared, new_shared = set(_shared(old)), set(_shared(new))
    added = [text for text in new_shared - old_shared if not text.startswith("import ")]

    def listed(functions: dict[str, ast.AST], helpers: set[str]) -> dict[str, list[tuple[str, int]]]:
        return {
            name: [(ast.dump(check), weight) for check, weight in checks(functions[name], helpers) if weight]
            for name in edited
            if name in functions
        }

    return {
        "tests": {name: "" for name in edited if name.rpartition("::")[2].startswith("test")},
        "before": listed(before, old_helpers),
        "after": listed(after, new_helpers),
        "hollow": [name for name in edited if name in after and _is_hollow(after[name], new_helpers)],
        "bypassed": [name for name in kept if _ways_round(after[name]) > _ways_round(before[name])],
        "loses_literals": [name for name in kept if _loses_literals(before[name], after[name])],
        "shared_edited": bool(old_shared - new_shared),
        "shared_added": bool(added),
        "reaches_all": bool(added)
        or any(
            name.startswith("pytest_") or "autouse" in ast.dump(after[name])
            for name in edited
            if name in after
        ),
    }
