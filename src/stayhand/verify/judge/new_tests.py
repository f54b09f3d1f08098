"""The patch's own tests: do they pass, and does an old test fail only because it was changed on purpose?"""

from __future__ import annotations

from collections import defaultdict

from stayhand.verify.findings import counted, listed
from stayhand.verify.judge import regressions, repeats
from stayhand.verify.judge.edits import Edits
from stayhand.verify.judge.trial import Trial
from stayhand.verify.run.results import PASSING, Result, family_of, file_of, function_of
from stayhand.verify.run.suite import SLOWDOWN


def run(trial: Trial, edits: Edits) -> list[str]:
    """Run what the patch adds or edits, and return the tests that the baseline does not have in that form."""
    if edits.selection is None:
        return []
    evidence, oracle = trial.evidence, trial.oracle.first
    usual = trial.oracle.timings
    own = trial.patched.open(
        lambda test, elapsed: trial.patched.timings.is_endless(
            test, elapsed - SLOWDOWN * usual.seconds.get(test, 0)
        ),
        **edits.selection,
    )
    regressions.report_death(trial, own, "The patch's own tests")
    new = [test for test in own.results if edits.rewrites(test) or not oracle.has(test)]

    known = {edits.moved(test) for test in (*evidence.regressions, *evidence.already_red, *evidence.flaky)}
    failed = [test for test in own.having("failed") if test not in known]
    retried = repeats.retry(trial.patched, failed)
    own.results |= retried
    flaky = [test for test in failed if test not in retried]
    regressions.report_flaky(trial, flaky, set(flaky))
    failures = {test: result for test, result in retried.items() if result.status not in PASSING}
    failures |= {
        file: Result("failed", message=message)
        for file, message in own.uncollected.items()
        if file and file not in oracle.uncollected
    }
    if failures := regressions.without_uninstalled(trial, failures):
        evidence.find(
            "new_test_failed", f"The patch's own tests fail: {describe(failures)}.", tests=list(failures)
        )

    added = [test for test in new if not oracle.has(test)]
    evidence.tests_ran += len(added)
    evidence.tests_passed += sum(own.results[test].status in PASSING for test in added)
    if new and all(map(edits.is_hollow, new)) and added:
        evidence.find(
            "hollow_test", f"{listed(added)} asserts nothing about a result.", file_of(added[0]), tests=added
        )
    return new


def blame(trial: Trial, edits: Edits) -> None:
    """Report the regressions, apart from those whose test the patch changes so that it passes, or removes."""
    own, evidence = trial.patched.first, trial.evidence
    statuses = defaultdict(set)
    for test, result in own.results.items():
        statuses[family_of(test)].add(result.status)
    usual = defaultdict(set)
    for test in trial.oracle.first.having("skipped", "xfailed"):
        if test not in evidence.regressions:
            usual[family_of(edits.moved(test))].add(trial.oracle.first.results[test].status)
    meant: dict[str, Result] = {}
    broken: dict[str, Result] = {}
    for test, result in evidence.regressions.items():
        twin = edits.moved(test)
        # A changed harness can turn any result, so then only an edit of the function itself says anything.
        edited = function_of(twin) in edits.functions.get(file_of(twin), ())
        edited = edited or (edits.rewrites(twin) and not trial.patch.having("harness"))
        passes = statuses[family_of(twin)] <= {*PASSING, *usual[family_of(twin)]}
        ran = own.complete and file_of(twin) not in own.uncollected
        (meant if edited and passes and ran else broken)[test] = result
    if broken:
        sentence = f"{counted(len(broken), 'test')} passed on the baseline, and not on the patch"
        evidence.find("regression", f"{sentence}: {describe(broken)}.", tests=list(broken))
    if meant:
        sentence = (
            f"The patch changes or removes {counted(len(meant), 'test')} whose baseline version now fails"
        )
        evidence.find("test_changed", f"{sentence}: {describe(meant)}.", tests=list(meant))


def describe(failures: dict[str, Result]) -> str:
    return listed(f"{test} ({result.message or result.status})" for test, result in failures.items())
