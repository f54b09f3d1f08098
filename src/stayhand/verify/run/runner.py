"""What the judge needs of a test runner, and the clock that every run goes by."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, Protocol

from stayhand.core.errors import StayhandError
from stayhand.verify.policy import Policy
from stayhand.verify.result import Finding
from stayhand.verify.run.messages import Event, Order, Reading
from stayhand.verify.run.results import Result, Run
from stayhand.verify.run.sandbox import Sandbox
from stayhand.verify.run.trees import Side, Trees

# "calls" is for the orders `watch`, `spoil`, `vary`, `replay` and `rename`.
Ability = Literal["coverage", "mutants", "signs", "calls"]
MEASURES: frozenset[Ability] = frozenset(("coverage", "mutants", "signs"))  # What a merge needs.


class OutOfTime(Exception):
    """The verification's time limit has passed."""


class Died(Exception):
    """The runner is gone, so nothing more can run."""


class Clock:
    def __init__(self, seconds: float, cancel: threading.Event | None) -> None:
        self.began, self.seconds = time.monotonic(), seconds
        self._deadline, self._cancel = self.began + seconds, cancel
        self.abandoned = False

    def check(self) -> None:
        if self.abandoned or (self._cancel and self._cancel.is_set()):
            raise StayhandError("CANCELED", "The verification was canceled.")
        if time.monotonic() > self._deadline:
            raise OutOfTime


class Setting(NamedTuple):
    """What a runner is made with, besides its layout and the patch."""

    policy: Policy
    workspace: str  # A temporary folder of its own, which holds its trees.
    clock: Clock
    sandbox: Sandbox
    python: str | os.PathLike[str] | None  # The interpreter that the caller named.


class Job(Protocol):
    """A run under way."""

    exited: bool

    def news(self) -> list[Event]:
        """The events since the last look."""

    def follow(self) -> Iterator[list[Event]]:
        """Its events in batches, an empty one at each look that found none, until it ends."""

    def kill(self) -> None: ...

    def output(self) -> str: ...


class Runner(Protocol):
    clock: Clock
    about: dict[str, str | None]  # Its program's `path`, and versions.
    sandbox: Sandbox
    abilities: frozenset[Ability]  # What it lacks is unmeasured, and never a pass.

    def wait_until_ready(self) -> None:
        """Raises an InputError that names the fix, if the environment cannot run tests."""

    def read(self, lay_out: Callable[[], Trees]) -> Reading:
        """Read the patch while the trees are laid out."""

    def start(self, side: Side, order: Order, kept: Job | None = None) -> Job:
        """`kept` is an earlier run of this side that left its tests ready."""

    def shows_fault(self, result: Result) -> bool:
        """A wrong answer, an error in the code or a hang; not a test that names something yet to be written."""

    def missing_dependency(self, result: Result) -> str | None: ...

    def check_imports(self, oracle: Run, patched: Run, baseline: Run) -> Iterator[Finding]:
        """Whether the runs loaded the code that was meant."""

    def close(self) -> None:
        """End every process."""
