"""Running the tests of one tree, in a new process or in a fork of one that has already collected them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from typing import Unpack

from stayhand.verify.run.cache import Cache
from stayhand.verify.run.messages import Order
from stayhand.verify.run.results import COLLECTION, PASSING, Run, file_of
from stayhand.verify.run.runner import Job, Runner
from stayhand.verify.run.trees import Side

# A test hangs once it has taken this many times as long as it is known to, and `hang_seconds` more.
SLOWDOWN = 10
PATIENCE_WITHOUT_A_TIME = 30  # Times `hang_seconds`.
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
        return test not in self.seconds and elapsed > PATIENCE_WITHOUT_A_TIME * self.hang_seconds


class Suite:
    def __init__(
        self, runner: Runner, side: Side, timings: Timings, cache: Cache | None = None, content: str = ""
    ) -> None:
        """`content` stands for all that is in this tree, in the cache's keys."""
        self.runner, self.side, self.timings = runner, side, timings
        self.first = Run()
        self.files: list[str] | None = None  # Those that the first run collected.
        self._cache, self._content = cache or Cache(), content
        # The runs that later ones are forks of, outside the sandbox and in it, with the files that they collected.
        self._kept: dict[bool, tuple[Job | None, list[str] | None]] = {}
        self._lock = threading.Lock()

    @property
    def forks(self) -> bool:
        return "kept" in self.first.signals

    def open(
        self,
        patience: Patience | None = None,
        progress: Callable[[Run], None] | None = None,
        resume: bool = False,
        **order: Unpack[Order],
    ) -> Run:
        """The tree's first run, which later ones are forks of where that is safe."""
        self._kept, self.files = {}, order.get("files")

        def start() -> Job:
            job = self.runner.start(self.side, order | {"keep": True})
            self._kept[False] = job, self.files
            return job

        self.first = run = self._obtain(order, start, Run(), patience, progress)
        self.timings.learn(run)
        for _ in range(_MAX_RESUMES if resume else 0):
            if run.current and run.unrun:
                rest = self.run(run.unrun)
                run.results |= rest.results
                run.signals |= rest.signals
                run.current = rest.current
        return run

    def start(self, tests: list[str], order: Order, *, fresh: bool = False) -> Job:
        files = order.get("files") or sorted({file_of(test) for test in tests}) or None
        kept = self._kept_for(order.get("confined", False), files or []) if self.forks and not fresh else None
        return self.runner.start(self.side, order | {"tests": tests, "files": files}, kept)

    def _kept_for(self, confined: bool, wanted: list[str]) -> Job | None:
        """The sandbox has to collect the tests for itself, and takes only the files that run changed lines."""
        apart = confined and self.runner.sandbox.covers == "invented"
        with self._lock:
            if apart not in self._kept:
                covering = {file_of(test) for test, result in self.first.results.items() if result.hits}
                files = sorted(covering.union(wanted)) if apart else self.files
                job = self.runner.start(
                    self.side, {"tests": [], "files": files, "keep": True, "confined": apart}
                )
                self._kept[apart] = job if "kept" in self._finish(job, Run(), None).signals else None, files
        kept, files = self._kept[apart]
        return kept if not apart or set(wanted) <= set(files or ()) else None

    def run(
        self,
        tests: list[str],
        order: Order | None = None,
        *,
        fresh: bool = False,
        patience: Patience | None = None,
    ) -> Run:
        run, given = Run(), order or {}
        if self.forks and not fresh:
            run.know(self.first.collected or [])
            run.uncollected = dict(self.first.uncollected)
        run = self._obtain(
            given | {"tests": tests},
            lambda: self.start(tests, given, fresh=fresh),
            run,
            patience,
            fresh=fresh,
        )
        if not patience:
            self.timings.learn(run)
        return run

    def experiment(self, tests: list[str], order: Order, *, fresh: bool = False) -> Run:
        """A run whose times say nothing of how long the tests take."""
        timings = self.timings
        return self.run(
            tests,
            order,
            fresh=fresh,
            patience=lambda *so_far: timings.is_hung(*so_far) or timings.is_endless(*so_far),
        )

    def _obtain(
        self,
        order: Order,
        start: Callable[[], Job],
        run: Run,
        patience: Patience | None,
        progress: Callable[[Run], None] | None = None,
        fresh: bool = False,
    ) -> Run:
        # Neither a limit of time nor the place of a temporary file decides a result.
        terms = {**order, "cpu_seconds": None, "mutant": {**order.get("mutant", {}), "original": None}}
        key = self._cache.key(self.side, self._content, fresh, terms)
        if remembered := self._cache.recall(key, Run):
            return remembered
        run = self._finish(start(), run, patience, progress)
        self._cache.depend_on(run.outside)
        run.outside = []
        if not run.hung:
            self._cache.keep(key, run)
        return run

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
        return run
