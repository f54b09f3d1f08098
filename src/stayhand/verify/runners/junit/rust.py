"""Rust keeps tests inside its source files. Parting the two lets either side's tests run on the other's code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

SUFFIX = ".rs"
TEST_MARK = re.compile(rb"#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(rs)?test\b)")
# Comments, strings and characters come first, for the brackets in them. One left open runs to the end.
_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|\b[bc]?r(\#*)".*?(?:"\1|\Z)|"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])'|"""
    rb"(?P<open>\#!?\[|[(\[{])|(?P<close>[)\]]|\}(?:\s*;)?)|;",
    re.DOTALL,
)


class Parts(NamedTuple):
    code: bytes
    tests: bytes


def split(data: bytes) -> Parts:
    """The tests are the file's own items that are marked as tests, or as only for them."""
    items = list(_items(data))
    return Parts(*(b"".join(item for item, is_test in items if is_test == kind) for kind in (False, True)))


def with_tests_of(code: bytes, other: bytes) -> bytes:
    return split(code).code + b"\n" + split(other).tests + b"\n"


def _items(data: bytes) -> Iterator[tuple[bytes, bool]]:
    start, depth, opener, is_test = 0, 0, b"", False
    for token in _TOKEN.finditer(data):
        if token["open"] and not depth:
            opener = token[0]
            is_test |= bool(TEST_MARK.match(data, token.start()))
        depth += bool(token["open"]) - bool(token["close"])
        # What is said of the whole file is no part of the item after it.
        ends = token[0].startswith((b";", b"}", b"//!")) or (token["close"] and opener == b"#![")
        if ends and not depth:
            yield data[start : token.end()], is_test
            start, is_test = token.end(), False
    yield data[start:], False
