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
    gated: bool  # An import or an alias for one version of Python or of a library.


class Mutant(TypedDict):
    kind: str
    path: str
    line: int
    old_line: int | None  # Of code that the mutant puts back.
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
    """What a patch did to one file of tests or helpers, by function. Their names are as in ids."""

    tests: dict[str, str]  # Those that are no helpers. If one computes its cases' names, a pattern for these.
    before: dict[str, list[tuple[str, int]]]  # Each check, and how much it pins down.
    after: dict[str, list[tuple[str, int]]]
    hollow: list[str]
    bypassed: list[str]
    loses_literals: list[str]
    shared_edited: bool
    shared_added: bool
    reaches_all: bool  # It adds a hook, an automatic fixture or a statement that acts on import.
    implicit: NotRequired[bool]  # It is loaded without any test naming it.


class Function(TypedDict):
    """A changed function that the baseline has too."""

    path: str
    name: str
    line: int
    constants: list[int | float | str]  # What it compares with, before or after.
    transparent: bool  # Its answer shows all that it does.


class Variation(TypedDict):
    """A call that a test made, with one argument changed."""

    path: str
    module: str
    function: str
    seed: int  # Which of the tests' calls.
    argument: str  # Empty for that call itself.
    foreign: bool  # The value is of another type, or is an altered object.
    transparent: bool  # As the function is, and all its arguments are plain.
    shown: str
    given: str  # The arguments, in the runner's own encoding.


class Answer(TypedDict):
    raised: str
    gave: str  # With what it did to its arguments, and printed.
    echoed: bool  # It gave the changed argument back.
    caught: list[str]  # The errors that arose on the way.
    hits: list[int]


class Reading(TypedDict):
    """What a runner reads from the patch before any test runs."""

    probes: list[Probe]
    mutants: list[Mutant]
    suspicions: list[Remark]
    unreadable: list[Remark]
    removals: list[Remark]
    stubs: list[Remark]
    unmet: list[Remark]  # Changes of dependencies that the environment does not reflect.
    functions: list[Function]
    spelled: list[str]  # The words in the new code's literals,
    known: list[str]  # and those that are no news there.
    tests: dict[str, TestEdits]
    old_doctests: dict[str, dict[str, str]]
    new_doctests: dict[str, dict[str, str]]
    defined: list[str]
    # Files whose tests change in ways that the runner cannot read, with what may make each check less, if anything.
    unread_tests: NotRequired[dict[str, str]]


def empty_reading() -> Reading:
    return {
        "probes": [], "mutants": [], "suspicions": [], "unreadable": [], "removals": [], "defined": [],
        "tests": {}, "old_doctests": {}, "new_doctests": {},
        "functions": [], "spelled": [], "known": [], "stubs": [], "unmet": [],
    }  # fmt: skip


class Order(TypedDict, total=False):
    """One run. Without a selection, it is of every test."""

    tests: list[str]  # These, in this order.
    without: list[str]
    files: list[str] | None  # Collect no others.
    functions: dict[str, list[str] | None]  # By file; None for all of a file.
    anywhere: list[str]  # And the functions of these names, in any file.
    also: list[str]  # And these tests.
    named: list[str]  # Files to collect whatever the project's settings say.
    keep: bool  # Leave the collected tests ready for later runs, if that is safe.
    explain: bool  # As plain as can be: no probes, and the runner's own account of a failure.
    hunt: bool  # Stop at the first failure, and tell of side effects.
    cpu_seconds: dict[str, float]  # For each test of a hunt.
    confined: bool  # We invented this run, so it goes into the sandbox if there is one.
    mutant: Mutant
    put_back: str  # This file is the baseline's for the moment.
    sabotage: bool  # Make every test fail.
    watch: bool  # Note the calls that each test makes into the source,
    spoil: tuple[str, int] | None  # and give this call its wrong answer of this number.
    vary: list[Function]  # Note each test's words, then try variations of its calls of these.
    replay: list[Variation]
    rename: tuple[str, str]


class Failure(TypedDict):
    error: str
    statement: str
    raised_in: str
    line: int
    test_line: int


class Event(TypedDict, total=False):
    """One step of a run. `Run.take` shows which fields each kind has."""

    event: str
    pid: int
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
    read: list[str]
    calls: dict[str, int]
    words: dict[str, list[int]]
    variations: list[Variation]
    answers: list[Answer | None]
    loaded: list[str]
    outside: list[str]
    strays: dict[str, str]
    reading: Reading
    about: dict[str, str | None]
