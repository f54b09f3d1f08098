"""Work that is left undone: a new `NotImplementedError`, or a branch that is always off."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from ..statements import FUNCTIONS, Source, Statement, dotted, is_docstring, own_nodes, statements
from .constants import UNKNOWN, fold, named_in


def find(
    new: Source, changed: list[Statement], removed: list[Statement], is_named_elsewhere: Callable[[str], bool]
) -> Iterator[tuple[int, str]]:
    moved = {(one.scope.name, ast.dump(getattr(one.node, "test", one.node))) for one in removed}
    raised = {one.scope.name for one in removed if _is_unimplemented(one.node)}
    shared = named_in([one.node for one in statements(new.scopes[""])], {})
    for statement in changed:
        node, scope = statement.node, statement.scope
        if (
            _is_unimplemented(node)
            and scope.name not in raised
            and not _is_abstract(new, statement, is_named_elsewhere)
        ):
            yield node.lineno, "raises NotImplementedError"
        tests = [part.test for part in own_nodes(statement) if isinstance(part, (ast.If, ast.IfExp))]
        for test in (test for test in tests if (scope.name, ast.dump(test)) not in moved):
            names = named_in([one.node for one in statements(scope)], shared)
            used = {part.id for part in ast.walk(test) if isinstance(part, ast.Name) and part.id in names}
            fixed = {
                name: names[name]
                for name in used
                if _is_fixed(new, name) and not (name in shared and is_named_elsewhere(name))
            }
            if (truth := _truth(test, fixed)) is not None:
                yield (
                    test.lineno,
                    f"has a branch that is always off, since `{new.text(test)[:100]}` is always {truth}",
                )


def _is_unimplemented(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) and node.exc is not None and "NotImplemented" in dotted(node.exc)


def _is_abstract(new: Source, statement: Statement, is_named_elsewhere: Callable[[str], bool]) -> bool:
    """A method that only raises, for another class to fill in."""
    method, owner = statement.scope.node, new.scopes.get(statement.scope.owner)
    if not isinstance(method, FUNCTIONS) or not statement.scope.owner or not owner:
        return False
    marks = " ".join(map(dotted, [*method.decorator_list, *owner.node.bases]))
    heirs = [one for one in new.scopes.values() if owner.name in map(dotted, getattr(one.node, "bases", ()))]
    is_filled = any(f"{heir.name}.{method.name}" in new.scopes for heir in heirs)
    is_filled = is_filled or (
        is_named_elsewhere(rf"class \w+\([^)]*\b{owner.name}") and is_named_elsewhere(f"def {method.name}")
    )
    only_raises = all(is_docstring(node) or node is statement.node for node in method.body)
    return only_raises and (is_filled or bool(re.search(r"abstract|\bProtocol\b", marks)))


def _is_fixed(new: Source, name: str) -> bool:
    """Bound once in its file, and so never switched."""
    bindings = [
        node
        for node in ast.walk(new.tree)
        if (getattr(node, "id", None) == name and not isinstance(node.ctx, ast.Load))  # type: ignore[attr-defined]
        or (isinstance(node, ast.arg) and node.arg == name)
        or (isinstance(node, ast.alias) and (node.asname or node.name) == name)
    ]
    return len(bindings) == 1 and name != "TYPE_CHECKING"


def _truth(test: ast.expr, names: dict[str, object]) -> bool | None:
    """None if it depends on anything."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner = _truth(test.operand, names)
        return None if inner is None else not inner
    if isinstance(test, ast.BoolOp):
        parts, decisive = [_truth(value, names) for value in test.values], isinstance(test.op, ast.Or)
        return decisive if decisive in parts else None if None in parts else not decisive
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        sides = [fold(side, names) for side in (test.left, *test.comparators)]
        if isinstance(test.ops[0], (ast.Eq, ast.Is, ast.NotEq, ast.IsNot)) and all(map(_is_scalar, sides)):
            return bool(sides[0] == sides[1]) == isinstance(test.ops[0], (ast.Eq, ast.Is))
    value = fold(test, names)
    return bool(value) if _is_scalar(value) else None


def _is_scalar(value: object) -> bool:
    return value is not UNKNOWN and not isinstance(value, tuple)  # A collection can be filled later.
