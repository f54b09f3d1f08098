"""Where a probe goes. A unit is a piece of code that runs as one: a statement less the statements in it, a
function's signature, or an expression that may be passed over, such as a branch of `?:` or a default value."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, Node, Source, kinds

LOGICAL = kinds("&& || ??")
_CLAUSES = kinds("switch_case switch_default catch_clause")
_DEFAULTS = kinds("required_parameter assignment_pattern object_assignment_pattern public_field_definition")


def is_statement(node: Node) -> bool:
    owner = node.parent.kind
    return owner in ("program", "statement_block") or (
        node.field == "body" and owner.startswith("switch_") and owner != "switch_statement"
    )


def _may_be_passed_over(node: Node) -> bool:
    owner = node.parent
    if node.kind in FUNCTIONS or node.kind == "class":  # In brackets, it would lose its name.
        return False
    if owner.kind == "ternary_expression":
        return node.field in ("consequence", "alternative")
    if owner.kind in _DEFAULTS:
        return node.field in ("value", "right")
    return node.field == "right" and owner.text_of("operator").removesuffix("=") in LOGICAL


def is_unit(node: Node) -> bool:
    if (
        node.kind in FUNCTIONS
        and (body := node.get("body"))
        and (body.children or body.kind != "statement_block")
    ):
        return True
    return node.kind in _CLAUSES or is_statement(node) or _may_be_passed_over(node)


def unit_of(node: Node) -> Node:
    return next(filter(is_unit, node.lineage()), node)


def own(node: Node) -> Iterator[Node]:
    """It and its parts, but for those that are units themselves."""
    return node.walk(lambda part: not is_unit(part))


def stands_alone(node: Node) -> bool:
    return is_statement(node) or node.kind in _CLAUSES or (node.kind in FUNCTIONS and is_unit(node))


def statement_of(node: Node) -> Node:
    """The statement, clause or function that it is a part of."""
    return next(filter(stands_alone, node.lineage()), node)


def head(statement: Node) -> Iterator[Node]:
    """It and all its expressions, but no other statement."""
    return statement.walk(lambda part: not is_statement(part) and part.kind not in _CLAUSES)


def is_directive(node: Node) -> bool:
    return node.kind == "expression_statement" and node.children[0].kind == "string"


def _has_braces(block: Node) -> bool:
    return block.kind != "statement_block" or not block.children or block.start < block.children[0].start


def _insertions(unit: Node, hit: str) -> list[tuple[int, str]]:
    body = unit.get("body")
    if unit.kind in ("switch_case", "switch_default"):
        return [(body.start if body else unit.end, f"{hit};")]
    if body and (unit.kind in FUNCTIONS or unit.kind == "catch_clause"):
        if body.kind != "statement_block":
            return [(body.start, f"({hit}, "), (body.end, ")")]
        return [(_after_directives(body, body.start + 1), f";{hit};")]
    if not is_statement(unit):
        return [(unit.start, f"({hit}, "), (unit.end, ")")]
    if not _has_braces(unit.parent):
        return [(unit.start, f"{{{hit};"), (unit.end, "}")]
    if is_directive(unit):
        return [(max(unit.end, _after_directives(unit.parent, 0)), f";{hit};")]
    return [(unit.start, f"{hit};")]


def _after_directives(block: Node, otherwise: int) -> int:
    """`"use strict"` counts only where it comes first."""
    return max((node.end for node in takewhile(is_directive, block.children)), default=otherwise)


def with_probes(source: Source, numbers: dict[Node, int]) -> bytes:
    """The file with a probe in each of these units, and every line where it was."""
    insertions = []
    for unit, number in numbers.items():
        opening, *closing = _insertions(unit, f"globalThis.__stayhand_hit?.({number})")
        # At one place, what is open closes first, from the inside out; then the outermost opens.
        insertions.append((opening[0], 1, unit.start, -unit.end, opening[1]))
        insertions += ((place, 0, -unit.start, unit.end, text) for place, text in closing)
    parts, done = [], 0
    for place, *_, text in sorted(insertions):
        parts += [source.data[done:place], text.encode()]
        done = place
    return b"".join([*parts, source.data[done:]])
