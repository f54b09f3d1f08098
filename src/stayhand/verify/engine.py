"""One verification, from the snapshot to the last mutant."""

from __future__ import annotations

import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from stayhand.verify import verdict
from stayhand.verify.git import Repository
from stayhand.verify.judge import (
    behaviour,
    claims,
    coverage,
    files,
    harness,
    hidden,
    mutation,
    new_tests,
    proof,
    regressions,
    weakening,
)
from stayhand.verify.judge.edits import Edits
from stayhand.verify.judge.trial import Evidence, Trial
from stayhand.verify.patch.changes import Patch
from stayhand.verify.policy import Baseline, committed, with_operators_floors
from stayhand.verify.result import Verification
from stayhand.verify.run import sandbox, trees
from stayhand.verify.run.cache import Cache
from stayhand.verify.run.results import PASSING, Run
from stayhand.verify.run.runner import Clock, Died, OutOfTime
from stayhand.verify.runners.pytest.layout import PytestLayout
from stayhand.verify.runners.pytest.runner import PytestRunner

Progress = Callable[[float, str], object]
_PROGRESS_SECONDS = 0.2
# Another try may well end otherwise, so nothing of such a verification is kept.
_UNSTEADY = ("timeout", "run_died", "flaky", "flaky_elsewhere")


class Request(NamedTuple):
    claims: list[str]
    pytest_args: list[str]
    timeout_seconds: float
    python: str | os.PathLike[str] | None
    progress: Progress | None
    cancel: threading.Event | None
    may_change: list[str]
    hidden_tests: list[bytes]
    cache: bool


class _Meter:
    """Passes on progress that only ever grows: each new step at once, and counts a few times a second."""

    def __init__(self, listener: Progress | None) -> None:
        self.listener = listener
        self.done, self.told = -1.0, 0.0

    def step(self, done: float, message: str) -> None:
        if self.listener and done > self.done:
            self.done, self.told = done, time.monotonic()
            self.listener(done, message)

    def count(self, start: float, end: float, what: str, done: int, total: int) -> None:
        if total and time.monotonic() - self.told > _PROGRESS_SECONDS:
            self.step(start + (end - start) * done / (total + 1), f"{what}: {done:,} of {total:,}")


def verify(repository: Repository, baseline: Baseline, request: Request) -> Verification:
    clock, meter = Clock(request.timeout_seconds, request.cancel), _Meter(request.progress)
    policy, evidence = with_operators_floors(committed(repository, baseline)), Evidence()
    meter.step(0, "Reading the patch")
    with ExitStack() as stack:
        workspace = os.path.realpath(tempfile.mkdtemp(prefix="stayhand-verify-"))
        stack.callback(trees.remove, workspace)
        snapshot = trees.place(workspace, "patch", repository.top)
        patch = Patch(repository, baseline, snapshot, partial(PytestLayout, policy=policy))
        named = claims.Selectors(patch, request.claims, must_exist=False)
        counted = claims.Selectors(patch, request.pytest_args, must_exist=True)
        may_change = claims.Selectors(patch, request.may_change, must_exist=True)
        runner = PytestRunner(patch, policy, workspace, clock, request.python, sandbox.choose(policy.sandbox))
        stack.callback(runner.close)
        cache = Cache()
        if request.cache:
            cache.open(patch, policy, runner.about["path"], runner.sandbox)
        selections = (named.names, counted.names, may_change.names, request.hidden_tests)
        key = cache.key(
            sorted(patch.files.items()), patch.tree_hash, baseline.ref, baseline.pinned, selections
        )
        if known := cache.recall(key, Verification):
            meter.step(1, "Done")
            seconds = round(time.monotonic() - clock.began, 3)
            return replace(known, artefact=replace(known.artefact, cached=True, seconds=seconds))
        files.check_names(patch, evidence)
        try:
            if patch.changes:
                trial = Trial(patch, policy, runner, evidence, cache, may_change, bool(request.hidden_tests))
                _judge(trial, named, counted, meter)
                if request.hidden_tests and not evidence.is_refuted:
                    hidden.check(trial, request.hidden_tests)
            else:
                runner.wait_until_ready()
                evidence.find(
                    "empty_patch", f"The patch is empty: the working tree is the same as {baseline.ref}."
                )
        except OutOfTime:
            evidence.find(
                "timeout", f"Time ran out at the limit of {request.timeout_seconds:g} s (timeout_seconds)."
            )
        except Died as error:
            evidence.find("run_died", f"The run died: {error}.")
    result = verdict.result(patch, policy, evidence, runner, time.monotonic() - clock.began)
    if patch.changes and not any(found.kind in _UNSTEADY for found in evidence.findings):
        cache.keep(key, result)
        cache.save()
    meter.step(1, "Done")
    return result


def _judge(trial: Trial, named: claims.Selectors, counted: claims.Selectors, meter: _Meter) -> None:
    evidence = trial.evidence
    files.check_source(trial)

    def count_tests(run: Run) -> None:
        meter.count(
            0.05, 0.5, "Running the baseline's tests on the patch", len(run.results), len(run.selected)
        )

    meter.step(0.05, "Running the baseline's tests on the patch")
    regressions.run_oracle(trial, count_tests)
    meter.step(0.5, "Comparing with the baseline")
    regressions.run_baseline(trial, named)
    regressions.check(trial)

    meter.step(0.6, "Running the patch's own tests")
    edits, new, is_harness_sound = Edits(trial), [], False
    try:
        if not trial.oracle.first.hung and not regressions.cannot_start(trial):
            new = new_tests.run(trial, edits)
            is_harness_sound = harness.check(trial, edits)
    finally:
        # A regression stands even if time runs out in the patch's own tests.
        new_tests.blame(trial, edits, is_harness_sound)
    weakening.check(trial, edits)
    files.check_keys(trial)
    files.set_scripts_aside(trial)
    data = files.check_data(trial)
    evidence.findings += trial.runner.check_imports(
        trial.oracle.first, trial.patched.first, trial.baseline.first
    )
    if not evidence.is_refuted:
        meter.step(0.65, "Running the new tests on the baseline")
        proof.check(trial, new)
    claims.check(trial, named, counted, new)
    if not trial.oracle.first.complete:
        return

    def is_witness(test: str, run: Run) -> bool:
        chosen = named(test) or counted(test) or not (named or counted)
        return chosen and run.results[test].status in PASSING and test not in evidence.flaky

    # The new tests first, as the likeliest to kill a mutant.
    witnesses = {
        suite: [test for test in tests if is_witness(test, suite.first)]
        for suite, tests in ((trial.patched, new), (trial.oracle, list(trial.oracle.first.results)))
    }
    ran = coverage.check(trial, witnesses)
    if evidence.is_refuted:
        return
    meter.step(0.7, "Trying mutants")
    count_mutants = partial(meter.count, 0.7, 0.95, "Trying mutants")
    found = mutation.hunt(trial, witnesses, ran, data, edits.is_hollow, count_mutants)
    meter.step(0.95, "Trying other inputs")
    compared = behaviour.compare(trial, witnesses)
    mutation.check_strength(trial, found, lambda mutant: behaviour.is_equivalent(mutant, compared))
