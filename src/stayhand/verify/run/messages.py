"""What the judge and a runner tell each other. All of it is plain data, since it crosses into other processes.

A test's id is `file::name`, counted from the top of the repository, with any case in brackets after it.
"""

from __future__ import annotations

from typing import NotRequired, TypedDict


class Probe(TypedDict):
    """A changed statement. Runs report the probes that they hit by their place in `Reading.probes`."""

    path: str
    lines: list[int]
    cached: bool  # Its effect outlives the test that ran it.
    inert: bool  # Running it at import changes nothing that was there.


class Mutant(TypedDict):
    kind: str
    path: str
    line: int
    probe: int
    before: str
    after: str
    start: int  # These bytes of the file that is kept at `original` give way to `text`.
    end: int
    text: str
    original: str
    function: tuple[int, int, str] | None  # Its first and last line, and a line to compile it under.
    flags: int


class Remark(TypedDict):
    path: str
    line: int
    message: str
    tests: NotRequired[tuple[str, ...]]  # It stands only if one of these test functions gets here.


class TestEdits(TypedDict):
    """What a patch did to one file of tests or helpers, by function."""

    before: dict[str, list[tuple[str, int]]]  # Each check, and how much it pins down.
    after: dict[str, list[tuple[str, int]]]
    hollow: list[str]
    bypassed: list[str]
    loses_literals: list[str]
    shared_edited: bool
    shared_added: bool


class Reading(TypedDict):
    """What a runner reads from the patch before any test runs."""

    probes: list[Probe]
    mutants: list[Mutant]
    suspicions: list[Remark]
    unreadable: list[Remark]
    removals: list[Remark]
    tests: dict[str, TestEdits]
    old_doctests: dict[str, dict[str, str]]
    new_doctests: dict[str, dict[str, str]]
    defined: list[str]


class Order(TypedDict, total=False):
    """One run. Without a selection, it is of every test."""

    tests: list[str]  # These, in this order.
    without: list[str]
    files: list[str] | None  # Collect no others.
    functions: dict[str, list[str] | None]  # By file; None for all of a file.
    anywhere: list[str]  # And the functions of these names, in any file.
    keep: bool  # Leave the collected tests ready for later runs, if that is safe.
    explain: bool  # As plain as can be: no probes, and the runner's own account of a failure.
    hunt: bool  # Stop at the first failure, and tell of side effects.
    cpu_seconds: dict[str, float]  # For each test of a hunt.
    mutant: Mutant


class Failure(TypedDict):
    error: str
    statement: str
    raised_in: str


class Event(TypedDict, total=False):
    """One step of a run. `Run.take` shows which fields each kind has."""

    event: str
    pid: int
    code: int
    test: str
    tests: list[str]
    doctests: list[str]
    file: str
    status: str
    seconds: float
    message: str
    failure: Failure
    hollow: bool
    hits: list[int]
    afar: list[int]
    loaded: list[str]
    strays: dict[str, str]
    reading: Reading
    about: dict[str, str | None]
