"""Repeating before blaming or crediting: does a test really tell two trees apart?"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from stayhand.verify.run.results import PASSING, Result
from stayhand.verify.run.suite import Suite

_QUICK_SECONDS = 2


class Difference(NamedTuple):
    steady: dict[str, Result]  # Passed on one side and not on the other, every time.
    flaky_when_good: set[str]
    flaky_when_bad: set[str]


def _repeat(
    suite: Suite, selection: list[str], tests: list[str], rounds: int, *, blaming: bool = False
) -> dict[str, list[Result]]:
    """Before blame, one round is as plain as can be: a new process, no probes, and the runner's own explanation."""
    seen: dict[str, list[Result]] = defaultdict(list)
    for turn in range(rounds):
        plain = blaming and turn == 0
        run = suite.run(selection, {"explain": plain}, fresh=plain)
        for test in tests:
            if result := run.result(test):
                seen[test].append(result)
        seconds = run.collection_seconds + sum(result.seconds for result in run.results.values())
        if run.hung or (turn and seconds > _QUICK_SECONDS):
            break
    return seen


def _passes(results: list[Result]) -> set[bool]:
    return {result.status in PASSING for result in results}


def compare(good: Suite, bad: Suite, tests: list[str], rounds: int, *, blaming: bool = False) -> Difference:
    """Run the tests on their own, and those that then behave otherwise after the tests that precede them.

    The sides do not take turns, or a test that fails every other time would seem to tell them apart.
    """
    difference = Difference({}, set(), set())
    for in_order in (False, True):
        if not tests:
            break
        selection = good.up_to(tests) if in_order else tests
        failing = _repeat(bad, selection, tests, rounds, blaming=blaming)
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


def retry(suite: Suite, tests: list[str]) -> dict[str, Result]:
    """What tests that failed do after all that precede them. Flaky ones are left out."""
    in_order = _repeat(suite, suite.up_to(tests), tests, 2, blaming=True) if tests else {}
    passing = [test for test in tests if _passes(in_order[test]) == {True}]
    # One that now passes either needs an earlier test, and then fails on its own, or is flaky.
    alone = _repeat(suite, passing, passing, 2) if passing else {}
    results = {test: in_order[test][-1] for test in passing if _passes(alone[test]) == {False}}
    return results | {test: in_order[test][0] for test in tests if _passes(in_order[test]) == {False}}
