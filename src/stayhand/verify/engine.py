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
from stayhand.verify.judge.hidden import HiddenFile
from stayhand.verify.judge.trial import Evidence, Trial
from stayhand.verify.patch.changes import Patch
from stayhand.verify.patch.roles import Layout
from stayhand.verify.policy import Baseline, Policy, committed, with_operators_floors
from stayhand.verify.result import RunnerVerdict, Verification
from stayhand.verify.run import sandbox, trees
from stayhand.verify.run.cache import Cache
from stayhand.verify.run.results import PASSING, Run
from stayhand.verify.run.runner import Clock, Died, OutOfTime, Runner, Setting
from stayhand.verify.runners import choice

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
    hidden_tests: list[HiddenFile]
    cache: bool
    runner: str | None


class _Meter:
    """Passes on progress that only ever grows: each new step at once, and counts a few times a second."""

    def __init__(self, listener: Progress | None) -> None:
        self.listener = listener
        self.done, self.told = -1.0, 0.0
        self.place, self.parts = 0, 1

    def begin(self, place: int, parts: int) -> None:
        """Later steps are shares of this one of several equal parts."""
        self.place, self.parts = place, parts

    def step(self, done: float, message: str) -> None:
        done = 1 if done == 1 else (self.place + done) / self.parts
        if self.listener and done > self.done:
            self.done, self.told = done, time.monotonic()
            self.listener(done, message)

    def count(self, start: float, end: float, what: str, done: int, total: int) -> None:
        if total and time.monotonic() - self.told > _PROGRESS_SECONDS:
            self.step(start + (end - start) * done / (total + 1), f"{what}: {done:,} of {total:,}")


class _Part(NamedTuple):
    """What one runner judges."""

    patch: Patch
    runner: Runner
    hidden_tests: list[HiddenFile]
    evidence: Evidence


class _Selections(NamedTuple):
    named: claims.Selectors
    counted: claims.Selectors
    may_change: claims.Selectors


def verify(repository: Repository, baseline: Baseline, request: Request) -> Verification:
    clock, meter = Clock(request.timeout_seconds, request.cancel), _Meter(request.progress)
    policy = with_operators_floors(committed(repository, baseline))
    meter.step(0, "Reading the patch")
    with ExitStack() as stack:
        setting = Setting(policy, _workspace(stack), clock, sandbox.choose(policy.sandbox), request.python)
        also = [name.partition("::")[0] for name in request.claims]
        also += [f"test_hidden{file.suffix}" for file in request.hidden_tests]
        choose = partial(choice.layouts, policy=policy, name=request.runner, also=also)
        patch = Patch(repository, baseline, trees.place(setting.workspace, "patch", repository.top), choose)
        if request.runner is None and (why := choice.why_none(patch, policy)):
            # A verdict and no error, so that a person can still accept a task's patch in such a project.
            evidence = Evidence()
            if not patch.changes:
                _find_empty(patch, evidence)
            evidence.find("unknown_runner", why)
            return verdict.result(
                patch, policy, evidence, [], setting.sandbox.covers, time.monotonic() - clock.began
            )
        chosen = _Selections(
            claims.Selectors(patch, request.claims, must_exist=False),
            claims.Selectors(patch, request.pytest_args, must_exist=True),
            claims.Selectors(patch, request.may_change, must_exist=True),
        )
        parts = [_part(stack, patch, layout, setting, request.hidden_tests) for layout in patch.layouts]
        cache = Cache()
        if request.cache:
            programs = [(part.patch.layout.name, part.runner.about["path"]) for part in parts]
            cache.open(patch, policy, programs, setting.sandbox)
        selections = ([each.names for each in chosen], request.hidden_tests)
        key = cache.key(
            sorted(patch.files.items()), patch.tree_hash, baseline.ref, baseline.pinned, selections
        )
        if known := cache.recall(key, Verification):
            meter.step(1, "Done")
            seconds = round(time.monotonic() - clock.began, 3)
            return replace(known, artefact=replace(known.artefact, cached=True, seconds=seconds))
        for place, part in enumerate(parts):
            meter.begin(place, len(parts))
            _try(part, policy, chosen, cache, meter)
    evidence = sum((part.evidence for part in parts), Evidence())
    runners = [
        RunnerVerdict(part.patch.layout.name, verdict.decide(part.evidence), part.runner.about)
        for part in parts
    ]
    result = verdict.result(
        patch, policy, evidence, runners, setting.sandbox.covers, time.monotonic() - clock.began
    )
    if patch.changes and not any(found.kind in _UNSTEADY for found in evidence.findings):
        cache.keep(key, result)
        cache.save()
    meter.step(1, "Done")
    return result


def _workspace(stack: ExitStack) -> str:
    folder = os.path.realpath(tempfile.mkdtemp(prefix="stayhand-verify-"))
    stack.callback(trees.remove, folder)
    return folder


def _part(
    stack: ExitStack, patch: Patch, layout: Layout, setting: Setting, hidden_tests: list[HiddenFile]
) -> _Part:
    if layout is not patch.layout:
        setting = setting._replace(workspace=_workspace(stack))
    part = patch.part_for(layout, trees.place(setting.workspace, "patch", patch.repository.top))
    runner = choice.runner(part, setting)
    stack.callback(runner.close)
    own = [file for file in hidden_tests if part.runs(f"test_hidden{file.suffix}")]
    return _Part(part, runner, own, Evidence())


def _try(part: _Part, policy: Policy, chosen: _Selections, cache: Cache, meter: _Meter) -> None:
    patch, runner, hidden_tests, evidence = part
    files.check_names(patch, evidence)
    try:
        if patch.changes:
            trial = Trial(patch, policy, runner, evidence, cache, chosen.may_change, bool(hidden_tests))
            _judge(trial, chosen.named.within(patch), chosen.counted.within(patch), meter)
            if hidden_tests and not evidence.is_refuted:
                hidden.check(trial, hidden_tests)
        else:
            runner.wait_until_ready()
            _find_empty(patch, evidence)
    except OutOfTime:
        evidence.find(
            "timeout", f"Time ran out at the limit of {runner.clock.seconds:g} s (timeout_seconds)."
        )
    except Died as error:
        evidence.find("run_died", f"The run died: {error}.")


def _find_empty(patch: Patch, evidence: Evidence) -> None:
    evidence.find("empty_patch", f"The patch is empty: the working tree is the same as {patch.baseline.ref}.")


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
    compared = []
    if "calls" in trial.runner.abilities:
        meter.step(0.95, "Trying other inputs")
        compared = behaviour.compare(trial, witnesses)
    mutation.check_strength(trial, found, lambda mutant: behaviour.is_equivalent(mutant, compared))
