"""Is the fix proven: does some test fail on the baseline for a real reason, and pass on the patch?"""

from __future__ import annotations

from stayhand.verify.judge import regressions, repeats
from stayhand.verify.judge.trial import Trial
from stayhand.verify.result import Oracle
from stayhand.verify.run.results import FAILING, PASSING
from stayhand.verify.run.suite import Suite

_ROUNDS = 2


def check(trial: Trial, new_tests: list[str]) -> None:
    if not trial.probes and not trial.patch.having("source", "other"):
        return
    red = trial.baseline.first.having(*FAILING, "xfailed")
    _settle(trial, "baseline", trial.oracle, trial.baseline, _reaching(trial, trial.oracle, red))
    if candidates := _reaching(trial, trial.patched, new_tests):
        # The same files are collected on both sides, or one of them could be what makes the difference.
        run = trial.proof.open(resume=True, tests=candidates, files=trial.patched.files)
        _settle(trial, "patch", trial.patched, trial.proof, run.having(*FAILING))


def _reaching(trial: Trial, suite: Suite, tests: list[str]) -> list[str]:
    """Those that pass on the patch, and that its changes can have reached."""
    everywhere = trial.acts_at_import(suite) or not trial.probes or bool(trial.patch.having("other"))
    results = suite.first.results
    return [
        test
        for test in tests
        if test in results and results[test].status in PASSING and (everywhere or results[test].hits)
    ]


def _settle(trial: Trial, whose: Oracle, good: Suite, bad: Suite, tests: list[str]) -> None:
    tests = [test for test in tests if trial.runner.shows_fault(bad.first.results[test])]
    difference = repeats.compare(good, bad, tests, _ROUNDS)
    trial.evidence.proofs |= {test: (whose, result) for test, result in difference.steady.items()}
    flaky = sorted(difference.flaky_when_good | difference.flaky_when_bad)
    regressions.report_flaky(trial, flaky, difference.flaky_when_good - difference.flaky_when_bad)
