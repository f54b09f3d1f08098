"""Running the tests of one tree, in a new process or in a fork of one that has already collected them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Unpack

from stayhand.verify.run.messages import Order
from stayhand.verify.run.results import COLLECTION, PASSING, Run, file_of
from stayhand.verify.run.runner import Job, Runner
from stayhand.verify.run.trees import Side

# A test hangs once it has taken this many times as long as it is known to, and `hang_seconds` more.
SLOWDOWN = 10
_PATIENCE_WITHOUT_A_TIME = 30  # Times `hang_seconds`.
_MAX_RESUMES = 3

# Given a test and the seconds that it has taken so far, says whether it hangs.
Patience = Callable[[str, float], bool]


class Timings:
    """How long tests take when they pass. Trees that hold the same tests share one."""

    def __init__(self, hang_seconds: float) -> None:
        self.hang_seconds = hang_seconds
        self.seconds: dict[str, float] = {}

    def learn(self, run: Run) -> None:
        taken = {test: result.seconds for test, result in run.results.items() if result.status in PASSING}
        if run.collection_seconds and not run.uncollected:
            taken[COLLECTION] = run.collection_seconds
        for test, seconds in taken.items():
            self.seconds[test] = max(seconds, self.seconds.get(test, 0))

    def is_hung(self, test: str, elapsed: float) -> bool:
        return test in self.seconds and elapsed > self.hang_seconds + SLOWDOWN * self.seconds[test]

    def is_endless(self, test: str, elapsed: float) -> bool:
        """For a test that has never passed, and so has no time to go by."""
        return test not in self.seconds and elapsed > _PATIENCE_WITHOUT_A_TIME * self.hang_seconds


class Suite:
    def __init__(self, runner: Runner, side: Side, timings: Timings) -> None:
        self.runner, self.side, self.timings = runner, side, timings
        self.first = Run()
        self._kept: Job | None = None

    @property
    def forks(self) -> bool:
        return self._kept is not None

    def open(
        self,
        patience: Patience | None = None,
        progress: Callable[[Run], None] | None = None,
        resume: bool = False,
        **order: Unpack[Order],
    ) -> Run:
        """The tree's first run, which later ones are forks of where that is safe."""
        job = self.runner.start(self.side, order | {"keep": True})
        self.first = run = self._finish(job, Run(), patience, progress)
        self._kept = job if "kept" in run.signals else None
        for _ in range(_MAX_RESUMES if resume else 0):
            if run.current and run.unrun:
                rest = self.run(run.unrun)
                run.results |= rest.results
                run.signals |= rest.signals
                run.current = rest.current
        return run

    def start(self, tests: list[str], order: Order, *, fresh: bool = False) -> Job:
        files = sorted({file_of(test) for test in tests}) or None
        return self.runner.start(
            self.side, order | {"tests": tests, "files": files}, None if fresh else self._kept
        )

    def run(
        self,
        tests: list[str],
        order: Order | None = None,
        *,
        fresh: bool = False,
        patience: Patience | None = None,
    ) -> Run:
        run, order = Run(), order or {}
        if self.forks and not fresh:
            run.know(self.first.collected or [])
            run.uncollected = dict(self.first.uncollected)
        return self._finish(self.start(tests, order, fresh=fresh), run, patience, learn="mutant" not in order)

    def up_to(self, tests: Iterable[str]) -> list[str]:
        """These tests after all that come before them, for those that depend on the order."""
        wanted, every = set(tests), self.first.collected or []
        last = max((place for place, test in enumerate(every) if test in wanted), default=-1)
        return every[: last + 1] + sorted(wanted.difference(every))

    def _finish(
        self,
        job: Job,
        run: Run,
        patience: Patience | None,
        progress: Callable[[Run], None] | None = None,
        learn: bool = True,
    ) -> Run:
        is_hung = patience or self.timings.is_hung
        for events in job.follow():
            for event in events:
                run.take(event)
            if events and progress:
                progress(run)
            if job.exited or run.since is None:
                continue
            elapsed = time.monotonic() - run.since
            if run.current is not None and is_hung(run.current, elapsed):
                run.hung = True
                job.kill()
            elif "finished" in run.signals and elapsed > 3 * self.timings.hang_seconds:
                job.kill()  # Every result is in, and something keeps the process from ending.
        run.end("" if run.complete else job.output())
        if learn:
            self.timings.learn(run)
        return run
