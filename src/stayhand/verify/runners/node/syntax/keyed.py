"""Finding a branch or a table that is keyed on the literals of a test.

Honest code compares with literals too, so a match needs more: the key is no usual boundary, a test passes it in,
and either the code answers with a constant that this test expects, or the key is no word and is a whole argument.
Extending a list of cases that the baseline has is no match.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.checks import chain
from stayhand.verify.runners.node.syntax.names import EQUALITY, Names
from stayhand.verify.runners.node.syntax.outline import Outline
from stayhand.verify.runners.node.syntax.probes import statement_of
from stayhand.verify.runners.node.syntax.project import Project
from stayhand.verify.runners.node.syntax.tree import Node, kinds

_MAX_KEYS = 200
_ORDINARY = re.compile(r"-1|[012]|\D{0,2}|\W*|true|false|null|undefined", re.DOTALL)
# A name, scheme, media type or extension, which code may well know.
_WORD = re.compile(r"[.:@$#-]*[^\W\d][\w-]*(:/*|/[\w.+*-]+)?")
_SEARCHES = kinds("includes startsWith endsWith has")
_NO_ANSWERS = kinds("true false null undefined")


class _Key(NamedTuple):
    node: Node
    subject: Node | None  # What is compared with it; nothing, in a table.
    result: Node | None  # The code that it leads to.


def _keys(node: Node) -> Iterator[_Key]:
    operator, method = node.text_of("operator"), node.get("function")
    if node.kind == "switch_case":
        yield _Key(node.children[1], node.parent.parent.get("value"), node.children[-1])
    elif node.kind == "pair" or (
        node.kind == "array" and len(node.children) == 2 and node.parent.kind == "array"
    ):
        yield _Key(node.children[0], None, node.children[-1])
    elif operator in EQUALITY:
        left, right, result = node.children[0], node.children[-1], _branch(node, operator[0] == "=")
        yield from (_Key(left, right, result), _Key(right, left, result))
    elif method and method.text_of("property") in _SEARCHES and node.arguments:
        whole, part = method.children[0], node.arguments[0]
        members = whole.children if whole.kind == "array" and len(whole.children) < 3 else []
        yield from (_Key(member, part, _branch(node, True)) for member in members)
        yield _Key(part, node, _branch(node, True))


def _branch(test: Node, holds: bool) -> Node | None:
    while test.parent.kind == "binary_expression":
        test = test.parent
    return test.parent.get("consequence" if holds else "alternative") if test.field == "condition" else None


def _answer(result: Node | None, names: Names) -> set[str]:
    """The values in the constant that a branch ends with."""
    while (
        result
        and result.children
        and (
            result.kind.endswith(("_statement", "_block", "_clause"))
            or result.kind == "assignment_expression"
        )
    ):
        result = result.children[-1]
    parts = (
        names.value(result).walk(lambda part: part.parent.kind in ("array", "object", "pair"))
        if result
        else ()
    )
    values = {
        names.constant(part)
        for part in parts
        if part.kind not in ("array", "object", "pair") and part.field != "key"
    }
    return set() if None in values else set(filter(None, values)) - _NO_ANSWERS


class Examples:
    """The places where the tests give a value."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._files: dict[str, tuple[Outline, dict[str, list[Node]]]] = {}
        self._values: dict[Node, set[str | None]] = {}

    def giving(self, value: str) -> Iterator[tuple[str, set[str | None]]]:
        """Each test that passes it to a call or has it in a row, with the values beside it."""
        longest = max(re.findall(r"\w+", value), key=len, default="")
        for source in self.project.naming(longest, "test"):
            if source.path not in self._files:
                outline = Outline(source)
                places: dict[str, list[Node]] = defaultdict(list)
                for node in source.nodes:
                    if node.parent.kind in ("arguments", "array", "pair") and (
                        text := outline.names.constant(node)
                    ):
                        places[text].append(node)
                self._files[source.path] = outline, places
            outline, places = self._files[source.path]
            for node in places.get(value, [])[:_MAX_KEYS]:
                call = next((part.parent for part in node.lineage() if part.kind == "arguments"), None)
                words = chain(call)[1] if call else [""]
                is_expected = words[0] == "expect" or (
                    call in outline.declarations and node.parent.kind == "arguments"
                )
                test = next((part for part in node.lineage() if part in outline.owners), None)
                is_row = node.parent.kind != "arguments" and (test is None or words[-1] in ("each", "for"))
                around = (
                    (node.parent.parent if node.parent.kind == "pair" else node.parent) if is_row else test
                )
                if around and not is_expected:
                    if around not in self._values:
                        self._values[around] = set(map(outline.names.constant, around.walk()))
                    yield outline.owners[test] if test else source.path, self._values[around]


def find(changes: Changes, names: Names, examples: Examples) -> Iterator[tuple[Node, str, tuple[str, ...]]]:
    """Each statement that is keyed on tests, with what it does, and their names."""
    touched = sorted({*changes.fresh, *changes.twins}, key=lambda node: node.start)
    keys = [
        (key, value)
        for node in touched
        for key in _keys(node)
        if changes.is_new(key.node) and (key.subject or key.node.parent.parent in changes.fresh)
        if (value := key.node.text if key.node.field == "key" else names.constant(key.node))
        if not _ORDINARY.fullmatch(value)
    ]
    cases = Counter(
        key.subject.digest
        for node in (changes.old.nodes if keys else ())
        for key in _keys(node)
        if key.subject and not _ORDINARY.fullmatch(key.node.text)
    )
    keys = [(key, value) for key, value in keys if not (key.subject and cases[key.subject.digest] > 1)]
    matched: dict[object, list[tuple[_Key, list[str]]]] = defaultdict(list)
    for key, value in keys[:_MAX_KEYS]:
        answer, subject, is_word = _answer(key.result, names) - {value}, key.subject, _WORD.fullmatch(value)
        is_argument = subject is not None and [
            one.value for one in names.bindings(subject, subject.text)
        ] == [None]
        is_old_function = key.node.function is not None and key.node.function not in changes.fresh
        by_answer = bool(answer) and (not is_word or (subject is not None and is_old_function))
        by_input = is_argument and not is_word
        given = examples.giving(value) if by_answer or by_input else ()
        tests = [name for name, values in given if by_input or answer <= values]
        matched[(key.node.function, subject.digest) if subject else key.node.parent.parent].append(
            (key, tests)
        )
    for group in matched.values():
        hits = [(key, tests) for key, tests in group if tests]
        # A list of cases, most of which no test uses, describes the domain rather than the tests.
        if 2 * len(hits) >= len(group):
            key = hits[0][0]
            deed = "branches on the very input of" if key.subject else "has a table of answers to"
            yield statement_of(key.node), deed, tuple(sorted({name for _, tests in hits for name in tests}))
