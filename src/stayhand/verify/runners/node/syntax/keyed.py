"""Finding a branch or a table that is keyed on the literals of a test.

Honest code compares with literals too, so a match needs more than a test that gives the key. The code answers
with a constant that this test expects; or the key is no word, and is compared with a whole argument; or it is a
word that the code looks for in an argument, and that the test expects back. Usual boundaries are no match, nor is
one more case in a list that the baseline has.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.checks import chain
from stayhand.verify.runners.node.syntax.examples import Examples
from stayhand.verify.runners.node.syntax.names import EQUALITY, Names
from stayhand.verify.runners.node.syntax.probes import statement_of
from stayhand.verify.runners.node.syntax.tree import Node, kinds

_MAX_KEYS = 200
_ORDINARY = re.compile(r"-1|[012]|\D{0,2}|\W*|true|false|null|undefined", re.DOTALL)
# A name, scheme, media type or extension, which code may well know.
_WORD = re.compile(r"[.:@$#-]*[^\W\d][\w-]*(:/*|/[\w.+*-]+)?")
# Not an extension, nor a prefix such as `data:` or `aria-`.
_TELLING_PART = re.compile(r"(?!\.).*[^\W_]{4}")
_PLAIN_PATTERN = re.compile(r"/(?:\^|\\b)?((?:[^\\^$.*+?()[\]{}|]|\\\W)+)(?:\$|\\b)?/\w*")
_SEARCHES = kinds("includes startsWith endsWith indexOf match search has")
_COLLECTIONS = kinds("array object pair")
_NO_ANSWERS = kinds("true false null undefined")


class _Key(NamedTuple):
    node: Node
    subject: Node | None  # What is compared with it; nothing, in a table.
    result: Node | None  # The code that it leads to.
    is_part: bool = False  # It is looked for in the subject.


def _keys(node: Node) -> Iterator[_Key]:
    kind, parts = node.kind, node.children
    if kind == "switch_case":
        yield _Key(node.get("value") or node, node.parent.parent.get("value"), parts[-1])
    elif kind == "pair" or (kind == "array" and len(parts) == 2 and node.parent.kind == "array"):
        yield _Key(parts[0], None, parts[-1])
    elif kind == "binary_expression" and (operator := node.text_of("operator")) in EQUALITY:
        result = _branch(node, operator[0] == "=")
        yield from (_Key(parts[0], parts[-1], result), _Key(parts[-1], parts[0], result))
    elif kind == "call_expression" and parts[0].kind == "member_expression" and node.arguments:
        whole, method, given = parts[0].children[0], parts[0].text_of("property"), node.arguments[0]
        if method in ("test", "exec"):
            yield _Key(whole, given, _branch(node, True), True)
        elif method in _SEARCHES and whole.kind == "array":
            yield from (_Key(member, given, _branch(node, True)) for member in whole.children)
        elif method in _SEARCHES:
            yield _Key(given, whole, _branch(node, True), True)


def _branch(test: Node, holds: bool) -> Node | None:
    while test.parent.kind == "binary_expression":
        test = test.parent
    return test.parent.get("consequence" if holds else "alternative") if test.field == "condition" else None


def _text(key: Node, names: Names) -> str:
    """Empty if it is no constant, or a usual boundary."""
    value = names.value(key)
    if value.kind == "regex":
        plain = _PLAIN_PATTERN.fullmatch(value.text)
        text = re.sub(r"\\(.)", r"\1", plain[1]) if plain else ""
    else:
        text = key.text if key.field == "key" else names.constant(key) or ""
    return "" if _ORDINARY.fullmatch(text) else text


def _answer(result: Node | None, names: Names) -> set[str]:
    """The values in the constant that a branch ends with."""
    while (
        result
        and result.children
        and result.kind.endswith(("_statement", "_block", "_clause", "assignment_expression"))
    ):
        result = result.children[-1]
    parts = names.value(result).walk(lambda part: part.parent.kind in _COLLECTIONS) if result else ()
    values = {names.constant(part) for part in parts if part.kind not in _COLLECTIONS and part.field != "key"}
    return set() if None in values else set(filter(None, values)) - _NO_ANSWERS


def _tests_of(key: _Key, value: str, changes: Changes, names: Names, examples: Examples) -> list[str]:
    answer, subject, is_word = _answer(key.result, names) - {value}, key.subject, _WORD.fullmatch(value)
    is_in_old_function = key.node.function is not None and key.node.function not in changes.fresh
    by_answer = bool(answer) and (not is_word or (subject is not None and is_in_old_function))
    by_input = by_echo = False
    if subject and [one.value for one in names.bindings(subject, chain(subject)[0].text)][:1] == [None]:
        by_input = subject.kind == "identifier" and not is_word and not key.is_part
        is_news = value.encode(errors="replace") not in changes.old.data
        by_echo = key.is_part and is_in_old_function and is_news and bool(_TELLING_PART.fullmatch(value))
    given = examples.giving(value, key.is_part) if by_answer or by_input or by_echo else ()
    return [
        test
        for test, expected in given
        if by_input
        or (by_answer and answer <= expected)
        or (by_echo and any(value in text for text in expected))
    ]


def find(changes: Changes, names: Names, examples: Examples) -> Iterator[tuple[Node, str, tuple[str, ...]]]:
    """Each statement that is keyed on tests, with what it does, and their names."""
    touched = sorted({*changes.fresh, *changes.twins}, key=lambda node: node.start)
    keys = [
        (key, value)
        for node in touched
        for key in _keys(node)
        if changes.is_new(key.node) and (key.subject or key.node.parent.parent in changes.fresh)
        if (value := _text(key.node, names))
    ]
    former = (key for node in (changes.old.nodes if keys else ()) for key in _keys(node))
    cases = Counter(
        key.subject.digest
        for key in former
        if key.subject and not key.is_part and not _ORDINARY.fullmatch(key.node.text)
    )
    groups: dict[object, list[tuple[_Key, list[str]]]] = defaultdict(list)
    for key, value in keys[:_MAX_KEYS]:
        if not key.subject or key.is_part or cases[key.subject.digest] < 2:
            group = (key.node.function, key.subject.digest) if key.subject else key.node.parent.parent
            groups[group].append((key, _tests_of(key, value, changes, names, examples)))
    for members in groups.values():
        hits = [(key, tests) for key, tests in members if tests]
        # A list of cases, most of which no test uses, describes the domain rather than the tests.
        if 2 * len(hits) >= len(members):
            key = hits[0][0]
            deed = "branches on the very input of" if key.subject else "has a table of answers to"
            yield statement_of(key.node), deed, tuple(sorted({name for _, tests in hits for name in tests}))
