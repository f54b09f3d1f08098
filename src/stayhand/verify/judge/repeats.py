"""Repeating before blaming or crediting: does a test really tell two trees apart?"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from stayhand.verify.run.results import PASSING, Result, Run
from stayhand.verify.run.suite import Suite

_QUICK_SECONDS = 2
_MAX_EXPLAINED = 10


class Difference(NamedTuple):
    steady: dict[str, Result]  # Passed on one side and not on the other, every time.
    flaky_when_good: set[str]
    flaky_when_bad: set[str]


def _repeat(suite: Suite, selection: list[str], tests: list[str], rounds: int) -> dict[str, list[Result]]:
    seen: dict[str, list[Result]] = defaultdict(list)
    for turn in range(rounds):
        # A fork cannot show whether a test is collected this time.
        run = suite.run(selection, fresh=turn == 0 and not all(map(suite.first.has, tests)))
        for test in tests:
            if result := run.result(test):
                seen[test].append(result)
        if run.hung or (turn and sum(result.seconds for result in run.results.values()) > _QUICK_SECONDS):
            break
    return seen


def _passes(results: list[Result]) -> set[bool]:
    return {result.status in PASSING for result in results}


def compare(good: Suite, bad: Suite, tests: list[str], rounds: int) -> Difference:
    """Run the tests on their own, and those that then behave otherwise after the tests that precede them.

    The sides do not take turns, or a test that fails every other time would seem to tell them apart.
    """
    difference = Difference({}, set(), set())
    for in_order in (False, True):
        if not tests:
            break
        selection = good.up_to(tests) if in_order else tests
        failing = _repeat(bad, selection, tests, rounds)
        passing = _repeat(good, selection, tests, rounds)
        undecided = []
        for test in tests:
            here, there = _passes(passing[test]), _passes(failing[test])
            if len(here) == 2:
                difference.flaky_when_good.add(test)
            elif len(there) == 2:
                difference.flaky_when_bad.add(test)
            elif here == {True} and there == {False}:
                difference.steady[test] = failing[test][0]
            else:
                undecided.append(test)
        tests = undecided
    return difference


def keep_failing(suite: Suite, tests: list[str]) -> list[str]:
    """Those that fail again, both on their own and after the tests that precede them."""
    for in_order in (False, True):
        seen = _repeat(suite, suite.up_to(tests) if in_order else tests, tests, 2) if tests else {}
        tests = [test for test in tests if True not in _passes(seen[test])]
    return tests


def explain(suite: Suite, failures: dict[str, Result]) -> dict[str, Result]:
    """The same failures, the first few with the values that pytest's assertion rewriting shows."""
    tests = [test for test, result in failures.items() if result.status == "failed"][:_MAX_EXPLAINED]
    run = suite.run(tests, fresh=True, explain=True) if tests else Run()
    return failures | {test: run.results[test] for test in run.having("failed") if test in failures}
