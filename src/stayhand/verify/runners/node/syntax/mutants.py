"""Small wrong edits of changed code, for the tests to notice.

They keep as close to the change as they can: a mutant of the old code around it would be killed by old tests,
and would speak for a change that nothing tests. Messages and logging are left alone.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.verify.runners.node.syntax.changes import Changes, holds
from stayhand.verify.runners.node.syntax.probes import LOGICAL, is_directive, is_statement, own, stands_alone
from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, LITERALS, Node, kinds

# Gives a wrong value of the same type. It is spelled out in each mutant, which so needs nothing from the runner.
ANYTHING_BUT = (
    '(function other(v) { return typeof v == "number" ? (v + 1 > v ? v + 1 : 0) : typeof v == "string" ? v + "X" '
    ': typeof v == "boolean" ? !v : v == null ? 1 : typeof v == "function" ? function () {} '
    ": v instanceof Promise ? v.then(other) : Array.isArray(v) ? (v.length ? v.slice(1) : [1]) : {} })"
)
_MOST_IN_A_STATEMENT = 3
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_NEGATIONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_ARITHMETIC = {
    "+": "-", "-": "+", "*": "/", "/": "*", "%": "*", "**": "*", "<<": ">>", ">>": "<<", ">>>": "<<",
    "&": "|", "|": "&", "^": "&", "++": "--", "--": "++",
}  # fmt: skip
_PAIRS = {"min": "max", "some": "every", "floor": "ceil", "startsWith": "endsWith", "trimStart": "trimEnd"}
_OPPOSITES = {**_PAIRS, **{second: first for first, second in _PAIRS.items()}}
_ADJUSTERS = kinds("trim toLowerCase toUpperCase replace replaceAll filter sort toSorted reverse toReversed")
_LOGGING = re.compile(
    r"(?i)^console\.|(^|\.)_?(log|logger|consola)\.(log|trace|debug|info|success|error|fatal)$|"
    r"(^|\.)(log|debug|warn\w*|deprecat\w*)$"
)
_TAKES_MESSAGE = re.compile(r"(Error|Exception)$|^(Symbol|require|import|invariant|assert\w*)$")
_SIMPLE = LITERALS | kinds("identifier this member_expression subscript_expression call_expression")
_WITHOUT_OTHER = FUNCTIONS | kinds("class spread_element token hole statement_block else_clause")
_GIVEN_IN = kinds("arguments array template_substitution jsx_expression")
_SPELLED = kinds("string template_string number true false regex")  # Each has a mutant of its own.
_VALUES = kinds("value right consequence alternative")
_NAMING = kinds("pair_pattern enum_assignment variable_declarator")
_JUMPS = kinds("throw_statement break_statement continue_statement")


class Edit(NamedTuple):
    kind: str
    start: int
    end: int
    text: str


def _replace(kind: str, node: Node, text: str) -> Edit:
    return Edit(kind, node.start, node.end, text)


def callee(call: Node) -> str:
    """The last names of what a call calls, as in `console.log`."""
    node, names = call.get("function") or call.get("constructor"), []
    while node and node.kind == "member_expression":
        names.append(node.text_of("property"))
        node = node.get("object")
    return ".".join(reversed([*names, (node.text or node.kind) if node else ""]))


def _logs(node: Node) -> bool:
    if node.kind == "expression_statement":
        node = node.children[0]
    name = callee(node) if node.kind == "call_expression" else ""
    return bool(_LOGGING.search(name)) and not name.startswith("Math.")


def is_message(node: Node) -> bool:
    """Whether it is part of what is logged, or of the words of an error."""
    is_text = node.kind in ("string", "template_string", "string_fragment")
    for around in node.lineage():
        owner = around.parent
        if _logs(around) or (owner.kind == "throw_statement" and node is not owner):
            return True
        if owner.kind == "arguments" and _TAKES_MESSAGE.search(callee(owner.parent)) and is_text:
            return True
        if is_statement(around) or around.kind in FUNCTIONS:
            break
        is_text = is_text or owner.kind == "template_string"
    return False


def _is_logical(node: Node) -> bool:
    return node.kind == "binary_expression" and node.text_of("operator") in LOGICAL


def _is_tested(node: Node) -> bool:
    """Whether it is a condition, or an operand of one's `&&`, `||` or `!`."""
    while _is_logical(node.parent) or node.parent.kind == "unary_expression":
        node = node.parent
    return node.field == "condition"


def _is_text(node: Node) -> bool:
    parts = node.walk(lambda part: part.parent.kind == "binary_expression")
    return any(part.kind in ("string", "template_string") for part in parts)


def _one_more(number: str) -> str:
    digits = number.removesuffix("n")
    try:
        return f"{int(digits, 0) + 1}{number[len(digits) :]}"
    except ValueError:
        return f"{float(digits) + 1:.15g}"


def _is_last(statement: Node) -> bool:
    """Whether its function or `switch` ends there anyway."""
    block = statement.parent
    if block.children[-1] is not statement:
        return False
    if statement.kind == "break_statement":
        clause = block.parent if block.kind == "statement_block" else block
        return clause.parent.kind == "switch_body" and clause.parent.children[-1] is clause
    return statement.kind == "return_statement" and block.parent.kind in FUNCTIONS


class Mutator:
    def __init__(self, changes: Changes) -> None:
        self.changes, self.source = changes, changes.new

    def edits(self, starts: list[Node]) -> list[Edit]:
        """The mutants of one statement, whose new code begins at these nodes."""
        found: list[Edit] = []
        for start in filter(self.changes.is_new, starts):
            if not is_message(start) and not is_directive(start.parent):
                new = filter(self.changes.is_new, start.walk(lambda part: not stands_alone(part)))
                close = [edit for node in new for edit in self._of(node) if not is_message(node)]
                found += close or self._nearest(start)
        found = list(dict.fromkeys(found))
        step = max(1, len(found) / _MOST_IN_A_STATEMENT)
        return [found[int(turn * step)] for turn in range(min(len(found), _MOST_IN_A_STATEMENT))]

    def _nearest(self, start: Node) -> list[Edit]:
        """For a change with no mutant of its own, those of the least code around it that has some."""
        for node in start.lineage():
            found = [*self._of(node)] or [*self._coarse(node)]
            if found or stands_alone(node):
                return found
        return []

    def _different(self, kind: str, value: Node | None) -> Iterator[Edit]:
        if value and value.kind not in _WITHOUT_OTHER:
            text = self.source.text(value)
            text = f"({text})" if value.kind == "sequence_expression" else text
            yield _replace(kind, value, f"{ANYTHING_BUT}({text})")

    def _coarse(self, node: Node) -> Iterator[Edit]:
        kind, owner = node.kind, node.parent
        if node.text == "?." and kind == "token":
            yield _replace("optional", node, "." if owner.kind == "member_expression" else "")
        elif kind == "spread_element" and owner.kind != "jsx_expression":
            yield _replace("statement", node, "...[]")
        elif kind == "shorthand_property_identifier":
            yield _replace("statement", node, f"{node.text}: {ANYTHING_BUT}({node.text})")
        elif kind == "for_in_statement" and (items := node.get("right")):
            yield _replace("statement", items, "[]")
        elif kind.endswith(("_declaration", "export_statement")) and node in self.changes.fresh:
            inner = (part for part in own(node) if part.kind == "variable_declarator")
            yield from (edit for part in inner for edit in self._coarse(part))
        elif kind in ("pair", "variable_declarator", "switch_case"):
            value = node.get("value")
            # What starts out empty is told by the code that fills it.
            if value and (value.children or value.text) and callee(value) != "require":
                yield from self._different("statement", value)
        elif owner.kind in _GIVEN_IN or (node.field in _VALUES and owner.kind not in _NAMING):
            yield from self._different("statement", node)

    def _of(self, node: Node) -> Iterator[Edit]:
        twin, owner = self.changes.twins.get(node), node.parent
        if is_statement(node):
            yield from self._of_statement(node)
        elif self._is_condition(node):
            yield from self._of_condition(node)
        elif twin and node in self.changes.fresh and (undone := self._undone(node, twin)):
            yield undone
        elif node.kind in LITERALS:
            yield from self._of_literal(node)
        elif node.kind == "template_string" and node.field != "arguments":
            yield Edit("constant", node.start, node.start + 1, "`X")
        elif node.kind == "call_expression":
            yield from self._of_call(node)
        elif operator := node.get("operator"):
            yield from self._of_operator(node, operator)
        if owner.kind == "arrow_function" and node.field == "body" and node.kind not in _SPELLED:
            yield from self._different("return", node)

    def _undone(self, node: Node, twin: Node) -> Edit | None:
        """The old literal or name, or the old value without what is new around it."""
        text = self.changes.old.text(twin)
        if node.kind == twin.kind and node.kind in LITERALS and node.field != "source":
            return _replace("constant", node, text)
        if node.kind == twin.kind and self._is_other_name(node, twin):
            return _replace("call" if node.parent.field == "function" else "statement", node, text)
        is_value = (
            node.kind.endswith("_expression") and node.kind != "ternary_expression" and node.field != "left"
        )
        if is_value and twin.kind in _SIMPLE and holds(node, twin) and not _is_logical(node):
            return _replace("call", node, text)
        return None

    def _is_other_name(self, node: Node, twin: Node) -> bool:
        """Another method is called, or another variable given, and it is not the old one renamed."""
        if node.kind == "property_identifier":
            return node.parent.field == "function"
        is_given = node.parent.kind in _GIVEN_IN or node.parent.kind in (
            "return_statement",
            "binary_expression",
        )
        known = self.source.words[twin.text] and self.changes.old.words[node.text]
        return node.kind == "identifier" and is_given and bool(known)

    def _is_condition(self, node: Node) -> bool:
        """A whole condition, or the operand that joins an old one."""
        if _is_logical(node) and not self._is_all_new(node):
            return False
        if node.field == "condition":
            return node.kind not in LITERALS
        joins = _is_logical(node.parent) and node.field != "operator" and not self._is_all_new(node.parent)
        return joins and node.parent.text_of("operator") != "??"

    def _is_all_new(self, logical: Node) -> bool:
        twin = self.changes.twins.get(logical)
        return all(map(self.changes.is_new, logical.children)) and not (twin and holds(logical, twin))

    def _of_condition(self, node: Node) -> Iterator[Edit]:
        operator = node.text_of("operator")
        is_loop = node.parent.kind in ("while_statement", "do_statement", "for_statement")
        if operator in _BOUNDARIES and (token := node.get("operator")):
            yield _replace("comparison", token, _BOUNDARIES[operator])
            if node not in self.changes.fresh:  # Old tests would kill both of the others.
                yield _replace("comparison", token, _NEGATIONS[operator])
                return
        yield _replace("condition", node, "false")
        if not is_loop:
            yield _replace("condition", node, "true")

    def _of_statement(self, node: Node) -> Iterator[Edit]:
        kind = node.kind
        value = node.children[-1] if node.children else node
        if kind == "return_statement" and value.kind != "token":
            if value.kind not in _SPELLED or node not in self.changes.fresh:
                yield from self._different("return", value)
        elif kind in _JUMPS or kind == "return_statement":
            if not _is_last(node):
                yield _replace("statement", node, ";")
        elif kind == "expression_statement" and not (
            is_directive(node) or _logs(node) or callee(value) == "super"
        ):
            yield _replace("call" if value.kind == "call_expression" else "statement", node, ";")

    def _of_literal(self, node: Node) -> Iterator[Edit]:
        kind, owner = node.kind, node.parent
        operator = owner.text_of("operator") if owner.kind.endswith("_expression") else ""
        # A wrong value to compare with makes the condition false, which is a mutant already.
        is_compared = operator in _NEGATIONS and self.changes.is_new(owner)
        if (
            is_compared
            or operator == "void"
            or node.field in ("source", "key", "name")
            or is_directive(owner)
        ):
            return
        if kind in ("true", "false") and node.field != "condition":
            yield _replace("constant", node, "false" if kind == "true" else "true")
        elif kind == "number" and len(node.text) < 16:
            yield _replace("constant", node, _one_more(node.text))
        elif kind == "string" and not any(part.kind == "import_attribute" for part in node.lineage()):
            yield Edit("constant", node.start + 1, node.start + 1, "X")
        elif kind == "jsx_text" and node.text.strip():
            yield _replace("constant", node, "X")
        elif kind == "regex":
            flags = node.text.rpartition("/")[2]
            yield from (_replace("regex", node, f"/{pattern}/{flags}") for pattern in ("(?!)", "[^]*"))

    def _of_call(self, node: Node) -> Iterator[Edit]:
        method = node.get("function")
        if method and method.kind == "member_expression" and self.changes.is_new(name := method.children[-1]):
            if name.text in _OPPOSITES:
                yield _replace("call", name, _OPPOSITES[name.text])
            elif name.text in _ADJUSTERS:
                yield Edit("call", method.children[-2].start, node.end, "")

    def _of_operator(self, node: Node, token: Node) -> Iterator[Edit]:
        operator, right = token.text, node.get("right")
        if operator in _BOUNDARIES:
            yield _replace("comparison", token, _BOUNDARIES[operator])
        if operator in _NEGATIONS and not (_is_tested(node) and node in self.changes.fresh):
            yield _replace("comparison", token, _NEGATIONS[operator])
        elif operator == "??" and right and right.kind not in LITERALS:
            yield _replace("condition", right, "undefined")
        elif (
            operator in ("&&", "||")
            and self.changes.is_new(token)
            and (self._is_all_new(node) or node not in self.changes.fresh)
        ):
            yield _replace("condition", token, "||" if operator == "&&" else "&&")
        elif node.kind == "unary_expression":
            if operator == "!" and not _is_tested(node):
                yield _replace("condition", token, "!!")
        elif (sign := operator.removesuffix("=")) in _ARITHMETIC and not _is_text(node):
            yield _replace("arithmetic", token, f"{_ARITHMETIC[sign]}{operator[len(sign) :]} ")
