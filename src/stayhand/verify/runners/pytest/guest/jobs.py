"""What a job's file holds. The guest imports this only for its type checker."""

from __future__ import annotations

from typing import TypedDict

from ....run.messages import Order


class Edited(TypedDict):
    path: str
    old: bytes
    new: bytes
    lines: list[int]


class Job(Order, total=False):
    kind: str  # supervise, analyse or test
    path: str  # Of the job. Its events, log, hits and pipe lie beside it.
    temp: str
    checkouts: list[str]
    top_level: list[str]
    fork: bool
    tree: str
    cwd: str
    probes: str
    roots: list[str]
    changed: list[str]
    modules: list[str]
    doctests: dict[str, dict[str, str]]
    # For `analyse`.
    sources: list[Edited]
    edited_tests: list[Edited]
    test_files: list[str]
    source_files: list[str]
    test_names: list[str]
    new_modules: list[str]
    gone_modules: list[tuple[str, str]]
