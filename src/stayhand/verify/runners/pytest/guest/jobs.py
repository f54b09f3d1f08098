"""What a job's file holds. The guest imports this only for its type checker."""

from __future__ import annotations

from typing import TypedDict

from ....run.messages import Order


class Edited(TypedDict):
    path: str
    old: bytes
    new: bytes
    lines: list[int]


class Need(TypedDict):
    path: str
    kind: str  # required; optional, which may be absent; or dropped
    choices: list[str]  # Requirements, of which one must be met.


class Job(Order, total=False):
    kind: str  # supervise, analyse or test
    path: str  # Of the job. Its events, log, hits and pipe lie beside it.
    temp: str
    checkouts: list[str]
    top_level: list[str]
    fork: bool
    sandboxed: bool
    outer_proc: str  # Where a sandbox shows the machine's own /proc.
    watched: list[str]  # Changed files that are not Python.
    source_files: list[str]
    spelled: list[str]
    known: list[str]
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
    needs: list[Need]
    test_names: list[str]
    new_modules: list[str]
    gone_modules: list[tuple[str, str]]
