"""The literals that make a condition true."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ..statements import dotted
from .constants import UNKNOWN, fold, leaves
from .examples import key_leaves

_MAX_COMBINATIONS = 20


class Key(NamedTuple):
    values: set[object]
    subject: str = ""  # What is compared with them.
    how: str = "equal"  # Or "part" of a string, or a measure: "len", "sum".
    alone: bool = True  # The condition asks for nothing else.


def keys(test: ast.expr, names: dict[str, object]) -> list[Key]:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return keys(test.operand, names)
    if pinned := _narrow_range(test, names):
        return pinned
    if isinstance(test, ast.BoolOp):
        options = [keys(value, names) for value in test.values]
        return (
            [key for option in options for key in option] if isinstance(test.op, ast.Or) else _all_of(options)
        )
    if isinstance(test, ast.Call) and dotted(test.func).endswith(("startswith", "endswith")) and test.args:
        return [Key({text}, dotted(test.func), "part") for text in leaves(fold(test.args[0], names))]
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        return _compared(test.left, test.ops[0], test.comparators[0], names)
    return []


def _all_of(options: list[list[Key]]) -> list[Key]:
    exact = [[key for key in option if key.how in ("equal", "part")] for option in options]
    if not any(exact):
        return [key._replace(alone=False) for option in options for key in option]
    merged = [Key(set(), alone=all(exact))]
    for option in filter(None, exact):
        merged = [
            Key(
                one.values | other.values,
                one.subject + other.subject,
                "part" if "part" in (one.how, other.how) else "equal",
                one.alone and other.alone,
            )
            for one in merged[:_MAX_COMBINATIONS]
            for other in option
        ]
    return merged


def _compared(first: ast.expr, operator: ast.cmpop, second: ast.expr, names: dict[str, object]) -> list[Key]:
    left, right = fold(first, names), fold(second, names)
    if (left is UNKNOWN) == (right is UNKNOWN):
        return []
    subject, value = (first, right) if left is UNKNOWN else (second, left)
    if (
        isinstance(operator, (ast.Lt, ast.LtE))
        and isinstance(first, ast.Call)
        and dotted(first.func) == "abs"
    ):
        is_tiny = isinstance(value, float) and value < 1
        return _offset(first.args[0], names) if is_tiny and first.args else []
    if isinstance(subject, ast.BinOp):
        # A remainder or the like stands for a whole class of inputs.
        return _offset(subject, names) if isinstance(operator, (ast.Eq, ast.NotEq)) and value == 0 else []
    how = dotted(subject)[:3] if dotted(subject) in ("len()", "sum()") else "equal"
    if isinstance(operator, (ast.Eq, ast.NotEq)):
        return [Key(key_leaves(value), ast.dump(subject), how)]
    if isinstance(operator, (ast.In, ast.NotIn)) and isinstance(right, tuple):
        members = right[: len(right) // 2] if isinstance(second, ast.Dict) else right
        return [Key(key_leaves(member), ast.dump(subject), how) for member in members]
    if isinstance(operator, (ast.In, ast.NotIn)) and isinstance(left, str):
        return [Key({left}, ast.dump(subject), "part")]
    return []


def _offset(node: ast.expr, names: dict[str, object]) -> list[Key]:
    """`n - 7`, which is zero for one input."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub) and isinstance(node.left, ast.Name):
        value = fold(node.right, names)
        return [] if value is UNKNOWN else [Key(leaves(value), ast.dump(node.left))]
    return []


def _narrow_range(test: ast.expr, names: dict[str, object]) -> list[Key]:
    """Two bounds that leave room for a single whole number."""
    parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    lowest, highest = {}, {}
    for part in (part for part in parts if isinstance(part, ast.Compare)):
        sides = [part.left, *part.comparators]
        for place, operator in enumerate(part.ops):
            if isinstance(operator, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)):
                small, large = sides[place : place + 2][
                    :: 1 if isinstance(operator, (ast.Lt, ast.LtE)) else -1
                ]
                strict = isinstance(operator, (ast.Lt, ast.Gt))
                if type(bound := fold(small, names)) is int:
                    lowest[ast.dump(large)] = bound + strict
                elif type(bound := fold(large, names)) is int:
                    highest[ast.dump(small)] = bound - strict
    return [Key({value}, subject) for subject, value in lowest.items() if highest.get(subject) == value]
