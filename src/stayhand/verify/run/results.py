"""What one run of tests found, put together from its events."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from stayhand.verify.run.messages import Answer, Event, Failure, Variation

PASSING = ("passed", "xpassed")
FAILING = ("failed", "hung", "crashed")
COLLECTION = ""  # Stands for a test's name while the runner is still collecting.
VANISHED = "it is no longer collected"
_CASE = re.compile(r"(?<!\\)\[")


class Result(NamedTuple):
    status: str  # One of the above, or skipped, xfailed, missing.
    seconds: float = 0
    message: str = ""
    hits: frozenset[int] = frozenset()  # The probes that it ran.
    failure: Failure | None = None
    hollow: bool = False
    read: frozenset[str] = frozenset()  # The changed files, other than code, that it opened.
    calls: Mapping[
        str, int
    ] = {}  # Its calls into the source, with how many wrong answers each could be given.
    words: Mapping[str, list[int]] = {}  # Those that it gives and expects, with the lines that only do one.


def file_of(test: str) -> str:
    return test.partition("::")[0]


def family_of(test: str) -> str:
    """A test's id without its parameters."""
    file, separator, rest = test.partition("::")
    return file + separator + _CASE.split(rest, 1)[0]


def escaped(title: str) -> str:
    """Free text as part of a test's name."""
    return re.sub(r"\[|(?<=:):", r"\\\g<0>", title)


def function_of(test: str) -> str:
    return family_of(test).rpartition("::")[2]


@dataclass
class Run:
    collected: list[str] | None = None
    selected: list[str] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)
    uncollected: dict[str, str] = field(default_factory=dict)  # File, and why.
    doctests: list[str] = field(default_factory=list)
    import_hits: set[int] = field(default_factory=set)
    read_early: set[str] = field(default_factory=set)  # While the tests were collected.
    variations: list[Variation] = field(default_factory=list)
    answers: list[Answer | None] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)  # What it loaded from the environment.
    afar: set[int] = field(default_factory=set)  # Probes that ran in a test's subprocess.
    loaded: set[str] = field(default_factory=set)
    strays: dict[str, str] = field(default_factory=dict)
    signals: set[str] = field(default_factory=set)  # Events that carry nothing but their name.
    collection_seconds: float = 0
    current: str | None = COLLECTION
    since: float | None = None
    hung: bool = False
    output: str = ""
    _known: set[str] = field(default_factory=set)

    def take(self, event: Event) -> None:
        kind = event["event"]
        self.afar.update(event.get("afar", ()))
        if kind in ("started", "began", "ended", "selected"):
            self.since = time.monotonic()
        if kind == "began":
            self.current = event["test"]
        elif kind == "ended":
            self.current = None
            self.results[event["test"]] = Result(
                event["status"],
                event["seconds"],
                event.get("message", ""),
                frozenset(event.get("hits", ())),
                event.get("failure"),
                event.get("hollow", False),
                frozenset(event.get("read", ())),
                event.get("calls", {}),
                event.get("words", {}),
            )
        elif kind == "collected":
            self.know(event["tests"])
            self.doctests = event["doctests"]
            self.collection_seconds = max(event["seconds"], time.monotonic() - (self.since or math.inf))
            self.import_hits.update(event.get("hits", ()))
            self.read_early.update(event.get("read", ()))
        elif kind == "tried":
            self.variations, self.answers = event.get("variations", []), event["answers"]
        elif kind == "selected":
            self.selected, self.current = event["tests"], None
        elif kind == "uncollected":
            self.uncollected[event["file"]] = event["message"]
        elif kind == "finished":
            self.loaded, self.strays = set(event.get("loaded", ())), event.get("strays", {})
            self.outside = event.get("outside", [])
        self.signals.add(kind)

    def know(self, tests: list[str]) -> None:
        self.collected, self._known = tests, set(tests)

    def has(self, test: str) -> bool:
        return test in self._known

    def end(self, output: str) -> None:
        self.output = output
        if self.current:
            status = "hung" if self.hung else "crashed"
            message = "it did not end" if self.hung else "the process ended in the middle of it"
            self.results[self.current] = Result(status, message=message)
        elif self.collected is None and (self.hung or "refused" in self.signals):
            # A `conftest.py` could not be imported, or importing never ended: every test has vanished.
            self.know([])
            self.uncollected[COLLECTION] = "importing it did not end" if self.hung else self.last_words

    @property
    def last_words(self) -> str:
        lines = [line for line in self.output.splitlines() if line.strip()]
        errors = [line for line in lines if line.startswith("E ") or "error:" in line.lower()]
        return (errors or lines or ["it printed nothing"])[-1].removeprefix("E ").strip()[:300]

    @property
    def unrun(self) -> list[str]:
        return [test for test in self.selected if test not in self.results]

    @property
    def complete(self) -> bool:
        return "finished" in self.signals and not self.unrun and not self.current

    def result(self, test: str) -> Result | None:
        """None if the run says nothing of this test."""
        if test in self.results or self.collected is None or self.has(test):
            return self.results.get(test)
        why = (
            message
            for place, message in self.uncollected.items()
            if place in (COLLECTION, ".") or test.startswith((place + "::", place + "/"))
        )
        return Result("missing", message=next(why, VANISHED))

    def forget(self, test: str) -> bool:
        """Whether it had run."""
        self.selected = [each for each in self.selected if each != test]
        return self.results.pop(test, None) is not None

    def readers(self, path: str) -> list[str]:
        return [
            test for test, result in self.results.items() if path in result.read or path in self.read_early
        ]

    def having(self, *statuses: str) -> list[str]:
        return [test for test, result in self.results.items() if result.status in statuses]
