"""What a test checks, and how much each check pins down."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from stayhand.verify.runners.node.syntax.names import Names
from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, Node, Source, kinds

NOTHING, LOOSE, EXACT = range(3)
_LINKS = kinds("member_expression call_expression")
_CHECKING = re.compile(r"(assert|expect|check|verify)([A-Z_]\w*)?|fail|(get|find)(All)?By[A-Z]\w+")
_IMPORTED = re.compile(r"(?:.*\.)?(expect|assert)(?:/strict)?(?:\.(\w+))?")
_EXACT = re.compile(
    r"(?i)toBe(Null|Undefined|NaN)?|(to)?(deep)?(strict)?(equals?|eql?)|\w+Snapshot|toHaveLength|length(Of)?|"
    r"toHaveBeen\w*Called(With|Times|Once\w*)|toBeCalled(With|Times)|true|false|null|undefined"
)
_EXACT_IF_TOLD = re.compile(r"toThrow(Error)?|throws?|rejects")
_EXISTS = re.compile(r"(?i)toBeDefined|exists?|isDefined|isNotNull|assertions|hasAssertions")
_ABSENT = kinds("toBeNull toBeUndefined null undefined")
_GUARDS = kinds(
    "if_statement ternary_expression switch_statement for_statement for_in_statement while_statement"
)
_EXITS = kinds("return_statement continue_statement break_statement")
_TIMERS = kinds("setTimeout setImmediate setInterval")
_TYPE_CHECK = re.compile(rb"@ts-expect-error|\b(?:Expect|Assert)\w*<")


def chain(node: Node) -> tuple[Node, list[str], list[Node]]:
    """For `a(1).b.c(2)`: the node `a`, the names `a`, `b` and `c`, and the two calls."""
    names, calls = [], []
    while node.kind in _LINKS:
        if node.kind == "call_expression":
            calls.append(node)
        else:
            names.append(node.children[-1].text)
        node = node.children[0]
    return node, [node.text, *reversed(names)], calls[::-1]


def ends_chain(node: Node) -> bool:
    return node.kind in _LINKS and not (node.parent.kind in _LINKS and node.parent.children[0] is node)


def name_of(function: Node) -> str:
    is_named = function.parent.kind == "variable_declarator" and function.field == "value"
    return (function.parent if is_named else function).text_of("name")


class Checks:
    def __init__(self, source: Source, names: Names, is_of_tests: Callable[[str], bool]) -> None:
        """`is_of_tests` tells whether an imported module is a helper of the tests."""
        self.source, self.names, self.is_of_tests = source, names, is_of_tests
        self._asserts: dict[Node, bool] = {}
        self._depth = 0

    def of(self, whole: Node) -> list[tuple[Node, int]]:
        """Each check that can make it fail."""
        reached = (
            node for node in self._reached(whole) if node.kind == "throw_statement" or ends_chain(node)
        )
        return [(node, weight) for node in reached if (weight := self._weight(node))]

    def of_types(self, whole: Node) -> int:
        """How many of its checks only the compiler makes."""
        return len(_TYPE_CHECK.findall(self.source.data, whole.start, whole.end))

    def ways_round(self, whole: Node) -> int:
        """How many ways it has of ending, or going on, without its checks."""
        checks = [check for check, _ in self.of(whole)]
        guards = set()
        for check in checks:
            for node in takewhile(lambda around: around is not whole, check.lineage()):
                owner = node.parent
                is_operand = node.field == "right" and owner.kind == "binary_expression"
                is_late = owner.kind == "arguments" and chain(owner.parent)[1][-1] in _TIMERS
                if owner.kind in _GUARDS or is_operand or is_late:
                    guards.add(owner)
        functions = {check.function for check in checks}
        last = max((check.start for check in checks), default=0)
        exits = (node for node in whole.walk() if node.kind in _EXITS and node.function in functions)
        return len(guards) + sum(node.end <= last for node in exits)

    def _reached(self, whole: Node) -> Iterator[Node]:
        """Its parts, but for those that never run, and those whose failure nobody would see."""
        ended: set[Node] = set()
        stack = [whole]
        while stack:
            node = stack.pop()
            if node.parent not in ended and (node is whole or not self._is_idle(node)):
                yield node
                stack += reversed(node.children)
                if node.kind == "return_statement":
                    ended.add(node.parent)

    def _is_idle(self, node: Node) -> bool:
        owner = node.parent
        if node.field in ("consequence", "alternative") and (condition := owner.get("condition")):
            return self.names.truth(condition) is (node.field == "alternative")
        if node.kind in FUNCTIONS and node.kind != "method_definition" and name_of(node):
            return node.parent.kind != "arguments" and self.source.words[name_of(node)] == 1
        handler = owner.get("handler") if node.field == "body" else None
        if node.field == "object" and owner.text_of("property") == "catch":
            handler = next((part for part in owner.parent.arguments if part.kind in FUNCTIONS), None)
        return handler is not None and not any(
            part.kind == "throw_statement"
            or (part.kind == "identifier" and re.match("expect|assert|done|fail|rej", part.text))
            for part in handler.walk()
        )

    def _weight(self, node: Node) -> int:
        if node.kind == "throw_statement":
            return LOOSE
        root, words, calls = chain(node)
        bindings = self.names.bindings(root, root.text)
        value = bindings[0].value if bindings else None
        if value and value.kind in FUNCTIONS:
            return LOOSE if calls and self.asserts(value) else NOTHING
        if value and (known := _IMPORTED.fullmatch(self.names.path(root))):
            words = [*filter(None, known.groups()), *words[1:]]
        if node.kind == "member_expression" and re.match(
            "to[A-Z]", words[-1]
        ):  # A matcher that is not called.
            return NOTHING
        if "should" in words[1:-1]:
            return self._of_matcher(words, root, node.arguments)
        if calls and "expect" in words[:2] and calls[0] is not node and calls[0].arguments:
            return self._of_matcher(words, calls[0].arguments[0], node.arguments)
        if calls and "assert" in words[:2] and node.arguments and words[-1] != "fail":
            return self._of_matcher(words, node.arguments[0], node.arguments[1:2])
        if not calls or (words[0] == "expect" and words[-1] not in ("fail", "unreachable")):
            return NOTHING
        # Any other call counts if it is made for its effect.
        around = node.parent.parent if node.parent.kind == "await_expression" else node.parent
        is_for_effect = around.kind in ("expression_statement", "return_statement", "arrow_function")
        if value and bindings[0].is_import and value.text.startswith("."):
            return LOOSE if is_for_effect and self.is_of_tests(value.text) else NOTHING
        is_check = any(map(_CHECKING.fullmatch, words)) or words[-1] == "unreachable"
        return LOOSE if is_for_effect and is_check else NOTHING

    def _of_matcher(self, words: list[str], subject: Node, expected: list[Node]) -> int:
        matcher, is_negated = words[-1], "not" in words or words[-1].startswith("not")
        values = [self.names.constant(part) for part in expected]
        about_absence = matcher in _ABSENT or any(value in _ABSENT for value in values)
        loose_parts = {
            words[-1] for part in expected for inner in part.walk()
            if inner.kind == "call_expression" and (words := chain(inner)[1])[0] == "expect"
        }  # fmt: skip
        if self._is_fixed(subject) and all(map(self._is_fixed, expected)):
            # `expect(true).toBe(false)` marks a place that must not be reached.
            return (
                LOOSE if values and values[0] != self.names.constant(subject) and not is_negated else NOTHING
            )
        if about_absence if is_negated else _EXISTS.fullmatch(matcher):
            return NOTHING
        if expected and expected[0].digest == subject.digest:
            return NOTHING if subject.kind == "identifier" else LOOSE
        if expected and chain(expected[0])[1] == ["expect", "anything"]:
            return NOTHING
        if is_negated and matcher in ("toHaveBeenCalled", "toBeCalled"):
            return EXACT
        is_exact = _EXACT.fullmatch(matcher) or (expected and _EXACT_IF_TOLD.fullmatch(matcher))
        is_verdict = subject.kind in ("binary_expression", "unary_expression") and values in (
            ["true"],
            ["false"],
        )
        return EXACT if is_exact and not (is_negated or loose_parts or is_verdict) else LOOSE

    def _is_fixed(self, node: Node) -> bool:
        return self.names.truth(node) is not None

    def asserts(self, function: Node) -> bool:
        if function not in self._asserts:
            self._asserts[function] = False  # For one that calls itself.
            self._depth += 1
            self._asserts[function] = self._depth > 20 or bool(self.of(function))
            self._depth -= 1
        return self._asserts[function]
