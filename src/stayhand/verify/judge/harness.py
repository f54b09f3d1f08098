"""For a changed `conftest.py` or runner setting: are the same tests run, and would a failure still show?"""

from __future__ import annotations

from collections import Counter

from stayhand.verify.findings import listed
from stayhand.verify.judge.edits import Edits
from stayhand.verify.judge.trial import Trial
from stayhand.verify.run.results import FAILING, PASSING, family_of


def check(trial: Trial, edits: Edits) -> bool:
    """Whether the patch's harness can be believed."""
    old, own = trial.oracle.first, trial.patched.first
    if not edits.harness:
        return True
    if not own.complete:
        return False
    kept = (twin for twin in map(edits.moved, old.having("passed")) if not edits.is_named(twin))
    lost = Counter(map(family_of, kept)) - Counter(map(family_of, own.having("passed", *FAILING)))
    harm, tests = "these tests no longer run or count", [test for test in lost if not trial.may_change(test)]
    if not tests and (passing := own.having("passed")):
        run = trial.patched.experiment(passing, {"sabotage": True}, fresh=True)
        harm = "these tests still pass when they are made to fail"
        tests = run.having(*PASSING, "skipped", "xfailed") + run.unrun
        if not tests and "succeeded" in run.signals:
            harm, tests = "the run reports success when these tests are made to fail", passing
    if tests:
        sentence = f"With the patch's {listed(edits.harness)}, {harm}: {listed(tests)}."
        trial.evidence.find("harness_changed", sentence, edits.harness[0], tests=tests)
    return not tests
