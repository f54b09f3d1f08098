"""Does the baseline's whole suite still pass on the patch?

It runs once, on the patch's code. The baseline itself then runs only what that leaves open: the tests that did
not pass, those that vanished, and those that ran a changed line.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from stayhand.core.text import counted
from stayhand.verify.findings import listed
from stayhand.verify.judge import repeats
from stayhand.verify.judge.trial import Trial
from stayhand.verify.run.results import COLLECTION, FAILING, PASSING, Result, Run, family_of, file_of
from stayhand.verify.run.runner import Job

_ROUNDS = 4


class _Stopwatch:
    """Tells a hang from a slow test, by timing the same test on the baseline once it has taken long."""

    def __init__(self, trial: Trial) -> None:
        self.baseline, self.timings = trial.baseline, trial.baseline.timings
        self.trials: dict[str, tuple[Job, Run]] = {}

    def __call__(self, test: str, elapsed: float) -> bool:
        if elapsed < self.timings.hang_seconds / 2:
            return False
        if test not in self.trials:
            self.stop()
            self.trials[test] = (
                self.baseline.start([] if test == COLLECTION else [test], {}, fresh=True),
                Run(),
            )
        job, run = self.trials[test]
        for event in job.news():
            run.take(event)
        if not job.exited:
            return False
        self.timings.learn(run)
        return self.timings.is_hung(test, elapsed) or self.timings.is_endless(test, elapsed)

    def stop(self) -> None:
        for job, _ in self.trials.values():
            job.news()
            job.kill()


def run_oracle(trial: Trial, progress: Callable[[Run], None]) -> None:
    stopwatch = _Stopwatch(trial)
    run = trial.oracle.open(stopwatch, progress)
    stopwatch.stop()
    trial.evidence.tests_ran += len(run.results)
    trial.evidence.tests_passed += len(run.having(*PASSING))


def run_baseline(trial: Trial, claimed: Callable[[str], bool]) -> None:
    after = trial.oracle.first
    failing = after.having(*FAILING)
    # Neighbours go along, since a test that needs an earlier one mostly finds it in its own file.
    files = {file_of(test) for test in failing}
    everything = trial.acts_at_import(trial.oracle) or bool(trial.patch.having("other"))
    settled = [
        test
        for test, result in after.results.items()
        if result.status == "passed"
        and not (everything or result.hits or claimed(test) or file_of(test) in files)
    ]
    before = trial.baseline.open(resume=True, without=settled + after.unrun)
    differently = [
        test
        for test in failing
        if (result := before.results.get(test))
        and result.status not in PASSING
        and result.message != after.results[test].message
    ]
    if differently and settled:
        before.results |= trial.baseline.run(trial.baseline.up_to(differently), fresh=True).results


def check(trial: Trial) -> None:
    """Settle every test whose result on the patch is not its result on the baseline."""
    before, after, evidence = trial.baseline.first, trial.oracle.first, trial.evidence
    _check_ends(trial)
    gone = _vanished(before, after)
    worse = [
        test
        for test in before.having("passed")
        if test in gone or (test in after.results and after.results[test].status not in (*PASSING, "crashed"))
    ]
    difference = repeats.compare(trial.baseline, trial.oracle, worse, _ROUNDS, blaming=True)
    # A case whose id the code decides has no twin on the baseline, so its family stands in.
    sound = {family_of(test) for test in before.collected or ()} - {
        family_of(t) for t in before.having(*FAILING)
    }
    unmatched = [test for test in after.having("failed") if not before.has(test) and family_of(test) in sound]
    retried = repeats.retry(trial.oracle, unmatched)
    failures = difference.steady | {
        test: result for test, result in retried.items() if result.status in FAILING
    }
    evidence.regressions = without_uninstalled(trial, failures)

    flaky = [test for test in worse + unmatched if test not in failures and test not in retried]
    everywhere = trial.acts_at_import(trial.oracle)
    touched = {test for test in flaky if everywhere or test not in after.results or after.results[test].hits}
    report_flaky(trial, flaky, touched - difference.flaky_when_good)

    blamed = {*worse, *unmatched}
    evidence.already_red = [test for test in after.having("failed") if test not in blamed]
    if red := evidence.already_red:
        evidence.find(
            "already_red",
            f"{counted(len(red), 'test')} failed before the patch too: {listed(red)}.",
            tests=red,
        )
    quiet = gone | set(after.having("skipped", "xfailed"))
    if silenced := [test for test in before.having(*FAILING) if test in quiet]:
        evidence.find(
            "red_test_silenced",
            f"{listed(silenced)} failed on the baseline, and no longer runs.",
            tests=silenced,
        )


def without_uninstalled(trial: Trial, failures: dict[str, Result]) -> dict[str, Result]:
    """Nothing is installed for a run, so a test that misses a new dependency says nothing of the code."""
    missing = {test: name for test in failures if (name := trial.runner.missing_dependency(failures[test]))}
    if not missing or not trial.patch.concerning("dependencies"):
        return failures
    sentence = f"{counted(len(missing), 'test')} could not run without {listed(missing.values())}"
    trial.evidence.find("dependencies_changed", f"{sentence}, which is not installed.", tests=list(missing))
    return {test: result for test, result in failures.items() if test not in missing}


def report_flaky(trial: Trial, tests: list[str], because_of_patch: set[str]) -> None:
    trial.evidence.flaky.update(tests)
    for kind, remark in (("flaky", ", which runs changed code"), ("flaky_elsewhere", "")):
        if names := [test for test in tests if (test in because_of_patch) == (kind == "flaky")]:
            trial.evidence.find(
                kind, f"A flaky test both passed and failed{remark}: {listed(names)}.", tests=names
            )


def _vanished(before: Run, after: Run) -> set[str]:
    """Ids can hold the time or a changed constant, so a family has lost tests only if it has shrunk."""
    if after.collected is None:
        return set()
    lost = Counter(map(family_of, before.collected or ())) - Counter(map(family_of, after.collected))
    return {test for test in before.collected or () if family_of(test) in lost and not after.has(test)}


def cannot_start(trial: Trial) -> bool:
    """The environment's fault, and not the patch's."""
    why = trial.oracle.first.uncollected.get(COLLECTION)
    return why is not None and why == trial.baseline.first.uncollected.get(COLLECTION)


def _check_ends(trial: Trial) -> None:
    before, after = trial.baseline.first, trial.oracle.first
    if cannot_start(trial):
        why = after.uncollected[COLLECTION]
        trial.evidence.find(
            "no_tests",
            f"The tests cannot start in {trial.runner.about['path']}, on the baseline either ({why}).",
        )
    else:
        report_death(trial, after, "The baseline's tests on the patch")
    # A baseline that crashes or hangs may be just what the patch mends, if nothing is then left to compare.
    if after.complete and (before.collected is None or (after.having(*FAILING) and before.unrun)):
        report_death(trial, before, "The baseline's own tests")


def report_death(trial: Trial, run: Run, whose: str) -> None:
    if run.complete:
        return
    if run.current:
        how = f"{'hung' if run.hung else 'died'} in {run.current}"
    elif run.uncollected.get(COLLECTION) or run.collected is None:
        how = f"died before any test ran ({run.uncollected.get(COLLECTION) or run.last_words})"
    elif not run.unrun:
        how = f"did not end cleanly ({run.last_words})"
    else:
        how = f"stopped with {counted(len(run.unrun), 'test')} still to run ({run.last_words})"
    trial.evidence.find("run_died", f"{whose} {how}.", tests=[run.current] if run.current else [])
