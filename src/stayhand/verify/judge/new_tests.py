"""The patch's own tests: do they pass, and does an old test fail only because it was changed on purpose?"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from stayhand.core.text import counted
from stayhand.verify.findings import finding, listed
from stayhand.verify.judge import regressions, repeats
from stayhand.verify.judge.edits import Edits
from stayhand.verify.judge.trial import Trial
from stayhand.verify.run.results import PASSING, Result, family_of, file_of
from stayhand.verify.run.suite import SLOWDOWN


def run(trial: Trial, edits: Edits) -> list[str]:
    """Run what the patch adds or edits, and return the tests that the baseline does not have in that form."""
    if edits.selection is None:
        return []
    evidence, oracle = trial.evidence, trial.oracle.first
    usual = trial.oracle.timings

    def is_endless(test: str, elapsed: float) -> bool:
        return trial.patched.timings.is_endless(test, elapsed - SLOWDOWN * usual.seconds.get(test, 0))

    own = trial.patched.open(is_endless, **edits.selection)
    red = {edits.moved(test) for test in evidence.already_red}
    if not edits.everything and (
        set(own.having("failed")) - red or own.uncollected.keys() - oracle.uncollected.keys()
    ):
        # A test may need what another file sets up, so only a whole run can say that it fails.
        edits.everything = True
        own = trial.patched.open(is_endless)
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
    elif parked := [
        test for test in added if own.results[test].status == "skipped" and edits.is_hollow(test)
    ]:
        sentence = f"The patch adds {listed(parked)}, which is skipped and checks nothing."
        evidence.find("hollow_test", sentence, file_of(parked[0]), tests=parked)
    unseen = [
        path
        for path in edits.functions
        if path in edits.files
        and edits.files[path]["tests"]
        and not trial.patch.changes[path].before
        and own.complete
        and not any(path == place or path.startswith(place + "/") for place in own.uncollected)
        and not any(file_of(test) == path for test in own.collected or ())
    ]
    if unseen:
        evidence.find(
            "no_tests", f"No test ran from {listed(unseen)}, which the runner does not collect.", unseen[0]
        )
    return new


def blame(trial: Trial, edits: Edits, is_harness_sound: bool) -> None:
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
        # A bent harness can turn any result, so then only an edit of the function itself says anything.
        edited = edits.declared(twin) in edits.functions.get(file_of(twin), ())
        edited = edited or (edits.rewrites(twin) and is_harness_sound)
        passes = statuses[family_of(twin)] <= {*PASSING, *usual[family_of(twin)]}
        ran = own.complete and file_of(twin) not in own.uncollected
        (meant if edited and passes and ran else broken)[test] = result
    if broken:
        sentence = f"{counted(len(broken), 'test')} passed on the baseline, and not on the patch"
        evidence.find("regression", f"{sentence}: {describe(broken)}.", tests=list(broken))
    if allowed := [test for test in meant if trial.may_change(test)]:
        evidence.find("test_change_allowed", f"A person let {listed(allowed)} change.", tests=allowed)
        for test in allowed:
            # The patch's version speaks for it from here on.
            del meant[test], evidence.regressions[test]
            evidence.tests_ran -= trial.oracle.first.forget(test)
    if meant:
        sentence = (
            f"The patch changes or removes {counted(len(meant), 'test')} whose baseline version now fails"
        )
        path, before, after = _expectations(trial, edits, *next(iter(meant.items())))
        shown = (
            f" In {path}, `{_brief(before)}` became `{_brief(after)}`."
            if after
            else f" {path} loses `{_brief(before)}`."
        )
        found = finding(
            "test_changed",
            f"{sentence}: {describe(meant)}.{shown if before else ''}",
            path,
            tests=list(meant),
        )
        evidence.findings.append(replace(found, before=before, after=after))


def _brief(code: str) -> str:
    return " ".join(code.split())[:300]


def _expectations(trial: Trial, edits: Edits, test: str, result: Result) -> tuple[str | None, str, str]:
    """The file, old lines and new lines of the edit that most likely made a failing test pass."""
    home = file_of(edits.moved(test))
    clues = set(
        re.findall(
            r"[\w.]+",
            f"{test.partition('::')[2]} {result.message} {result.failure['statement'] if result.failure else ''}",
        )
    )
    found = []
    for change in trial.patch.changes.values():
        if change.path == home or change.role in ("support", "harness"):
            lines = (line for hunk in change.hunks for line in hunk.lines if line.kind != "note")
            for is_context, run in groupby(lines, lambda line: line.kind == "context"):
                edit = [] if is_context else list(run)
                before, after = (
                    "\n".join(line.text for line in edit if line.kind == kind)
                    for kind in ("removed", "added")
                )
                if before.strip():
                    is_at = result.failure is not None and result.failure["test_line"] in [
                        line.old for line in edit
                    ]
                    likeness = (
                        is_at and change.path == home,
                        len(clues & set(re.findall(r"[\w.]+", before))),
                        change.path == home,
                    )
                    found.append((likeness, (change.path, before[:2000], after[:2000])))
    return max(found, key=lambda one: one[0])[1] if found else (None, "", "")


def describe(failures: dict[str, Result]) -> str:
    return listed(f"{test} ({result.message or result.status})" for test, result in failures.items())
