"""The tests that a verdict speaks for: those that the caller named, or else those that ran a changed line."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Sequence

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.findings import listed
from stayhand.verify.judge.trial import Trial
from stayhand.verify.patch.changes import Patch, runner_of
from stayhand.verify.result import Claim, Classification, Oracle
from stayhand.verify.run.results import FAILING, PASSING

MAX_NAMES = 1_000
MAX_NAME_LENGTH = 4_096
_OUTCOMES = {"fixed": "verified", "no_regression": "verified", "new": "verified"}
_OUTCOMES |= {"regression": "refuted", "failing": "refuted"}


def check_names(names: Sequence[str] | str | None, what: str) -> list[str]:
    given = [names] if isinstance(names, str) else list(names or ())
    if len(given) > MAX_NAMES:
        raise InputError(
            "TOO_LARGE", f"{what} has more than {MAX_NAMES:,} entries. Name files or folders instead."
        )
    for name in given:
        if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME_LENGTH or "\0" in name:
            raise InputError(
                "BAD_INPUT",
                f"{what} must hold test paths or node ids of up to {MAX_NAME_LENGTH:,} characters.",
            )
        if name.strip().startswith(("-", "@")):
            raise InputError(
                "BAD_INPUT",
                f"{what} takes test paths and node ids, not options such as {visible(name[:60])}. "
                "Put options in the baseline's settings of the test runner.",
            )
    return [name.strip() for name in given]


class Selectors:
    """Paths and node ids, counted from the top of the repository."""

    def __init__(self, patch: Patch, names: list[str], *, must_exist: bool) -> None:
        self.names = list(dict.fromkeys(self._from_top(patch, name, must_exist) for name in names))

    @staticmethod
    def _from_top(patch: Patch, name: str, must_exist: bool) -> str:
        path, separator, rest = re.sub("::| > ", "::", name, count=1).partition("::")
        top = patch.repository.top
        starts = (top, os.path.join(top, patch.layout.root), patch.repository.start)
        places = [
            os.path.relpath(os.path.realpath(os.path.join(start, path.replace("\\", "/"))), top)
            for start in starts
        ]
        places = [place.replace(os.sep, "/") for place in places if place.split(os.sep)[0] != ".."]
        found = [
            place for place in places if place in patch.changes or os.path.exists(os.path.join(top, place))
        ]
        if not found and (must_exist or not places):
            raise InputError(
                "BAD_INPUT", f"There is no {visible(path[:200])} in the repository. Check the test's path."
            )
        return (found or places)[0] + separator + rest

    def within(self, part: Patch) -> Selectors:
        """Those that are for one runner. A folder is for each that has tests in it."""

        def is_for_it(path: str) -> bool:
            inside = [file for file in part.files if selects(path, file) and runner_of(file, part.layouts)]
            tests = [file for file in inside if any(each.of_path(file) == "test" for each in part.layouts)]
            return path == "." or any(map(part.runs, tests or [path]))

        own = copy.copy(self)
        own.names = [
            name for name in self.names if len(part.layouts) == 1 or is_for_it(name.partition("::")[0])
        ]
        return own

    def __bool__(self) -> bool:
        return bool(self.names)

    def __call__(self, test: str) -> bool:
        return any(selects(name, test) for name in self.names)


def selects(name: str, test: str) -> bool:
    """Titles may be given as they are written, and joined either way."""
    name, test = (text.replace("\\", "").replace(" > ", "::") for text in (name, test))
    return name in (".", test) or test.startswith((name + "::", name + "[", name + "/"))


def check(trial: Trial, named: Selectors, counted: Selectors, new_tests: list[str]) -> None:
    old, own, evidence = trial.oracle.first, trial.patched.first, trial.evidence
    results = {test: own.results[test] for test in new_tests} | old.results
    if named:
        tests = [test for test in results | evidence.regressions if named(test)]
    else:
        ran = {test for run in (old, own) for test, result in run.results.items() if result.hits}
        tests = [
            test
            for test in results
            if (test in ran or test in evidence.proofs) and (not counted or counted(test))
        ]
    claims = [_claim(trial, test) for test in tests]
    if named:
        unknown = [name for name in named.names if not any(selects(name, test) for test in tests)]
        claims += [
            _shaped(name, "missing", None, "unmeasured", "baseline", "No such test ran.") for name in unknown
        ]
        failing = [claim.node_id for claim in claims if claim.classification == "failing"]
        verified = [claim.node_id for claim in claims if claim.outcome != "unverified"]
        # A file or a family may hold a skipped test, so long as some test under that name gave an answer.
        idle = [name for name in named.names if not any(selects(name, test) for test in verified)]
        if failing:
            evidence.find("claim_failed", f"A claimed test fails: {listed(failing)}.", tests=failing)
        if idle and old.complete:
            evidence.find(
                "claim_unverified",
                f"A claimed test is missing, skipped or flaky: {listed(idle)}.",
                tests=idle,
            )
    evidence.claims = sorted(
        claims, key=lambda claim: (claim.outcome == "verified", claim.classification != "fixed")
    )


def _claim(trial: Trial, test: str) -> Claim:
    evidence = trial.evidence
    is_old = test in trial.oracle.first.results or test in evidence.regressions
    after = evidence.regressions.get(test) or (trial.oracle if is_old else trial.patched).first.results[test]
    before = (trial.baseline if is_old else trial.proof).first.result(test)
    oracle: Oracle = "baseline" if is_old else "patch"
    kind: Classification
    if test in evidence.flaky:
        kind, reason = "flaky", "It both passed and failed on the same code."
    elif test in evidence.regressions:
        kind, reason = (
            "regression",
            f"It passed on the baseline, and not on the patch: {after.message or after.status}",
        )
    elif after.status in FAILING:
        kind, reason = "failing", f"It fails on the patch: {after.message}"
    elif test in evidence.proofs:
        oracle, before = evidence.proofs[test]
        after = (trial.oracle if oracle == "baseline" else trial.patched).first.results[test]
        kind, reason = (
            "fixed",
            f"It passes on the patch, and not on the baseline: {before.message or before.status}",
        )
    elif after.status not in PASSING:
        kind, reason = "unmeasured", f"It was {after.status}."
    elif before and before.status in PASSING:
        kind, reason = "no_regression", "It passes on both, which is no evidence of a fix."
    else:
        kind, reason = "new", "It passes on the patch, and shows no fault of the baseline."
    return _shaped(test, after.status, before.status if before else None, kind, oracle, reason)


def _shaped(
    test: str, result: str, baseline_result: str | None, kind: Classification, oracle: Oracle, reason: str
) -> Claim:
    path, _, name = test.partition("::")
    return Claim(
        test, path, name, result, baseline_result, kind, _OUTCOMES.get(kind, "unverified"), oracle, reason
    )
