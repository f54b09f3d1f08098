"""The values that an expression has whatever its inputs, however it is spelt."""

from __future__ import annotations

import ast
import base64
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ..statements import dotted

UNKNOWN = object()
_MAX_LENGTH = 10_000
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_METHODS = ("join", "lower", "upper", "decode", "encode", "strip")
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("frozenset", "set", "tuple", "list", "Decimal", "approx"), lambda value: value),
    "bool": bool,
    "chr": chr,
    "b64decode": base64.b64decode,
    "fromhex": bytes.fromhex,
    "reversed": lambda value: tuple(reversed(value)),
}


def fold(node: Any, names: dict[str, object]) -> Any:
    """A literal's value, also behind a name, arithmetic or an encoding. A container is a tuple. Else UNKNOWN."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name):
        return names.get(node.id, UNKNOWN)
    if isinstance(node, (ast.Tuple, ast.List, ast.Set, ast.Dict)):
        parts = [*node.keys, *node.values] if isinstance(node, ast.Dict) else node.elts
        values = tuple(fold(part, names) for part in parts)
        # A name within a container stands for a scalar only, or a few lines could describe a huge value.
        nested = any(isinstance(part, ast.Name) and isinstance(fold(part, names), tuple) for part in parts)
        return UNKNOWN if nested or any(value is UNKNOWN for value in values) else values
    try:
        value = _computed(node, names)
        return value if value is UNKNOWN or len(repr(value)) < _MAX_LENGTH else UNKNOWN
    except (TypeError, AttributeError, ArithmeticError, ValueError, LookupError):
        return UNKNOWN


def _computed(node: Any, names: dict[str, object]) -> Any:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -fold(node.operand, names)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        right = fold(node.right, names)
        left = UNKNOWN if right is UNKNOWN else fold(node.left, names)
        if isinstance(node.op, ast.Add) or all(isinstance(side, (int, float)) for side in (left, right)):
            return _OPERATORS[type(node.op)](left, right)
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        bounds = (node.slice.lower, node.slice.upper, node.slice.step)
        return fold(node.value, names)[slice(*(part and fold(part, names) for part in bounds))]
    elif isinstance(node, ast.Call) and len(node.args) <= 1:
        name = getattr(node.func, "attr", None) or dotted(node.func)
        if name in _METHODS and isinstance(node.func, ast.Attribute):
            return getattr(fold(node.func.value, names), name)(*(fold(part, names) for part in node.args))
        if name in _FUNCTIONS and node.args and (argument := fold(node.args[0], names)) is not UNKNOWN:
            return _FUNCTIONS[name](argument)
    return UNKNOWN


def leaves(value: object) -> set[object]:
    if isinstance(value, (tuple, list)):
        return {leaf for part in value for leaf in leaves(part)}
    return set() if value is UNKNOWN else {value}


def named_in(nodes: Sequence[ast.AST], known: dict[str, object]) -> dict[str, object]:
    """Adds the names that these nodes assign. One that is assigned twice is UNKNOWN."""
    names = dict(known)
    assigned = set()
    for node in nodes:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        if isinstance(target, ast.Name):
            plain = isinstance(node, (ast.Assign, ast.AnnAssign)) and target.id not in assigned
            names[target.id] = fold(getattr(node, "value", None), names) if plain else UNKNOWN
            assigned.add(target.id)
    return names
