"""Do the patch's tests notice less than the baseline's? Both are asked about the patch's code.

They notice as much if they make every call into the source that the old ones made, and fail for each wrong answer
to one that the old ones fail for.
"""

from __future__ import annotations

from typing import NamedTuple

from stayhand.verify.judge.trial import Trial
from stayhand.verify.run.messages import Order
from stayhand.verify.run.results import FAILING
from stayhand.verify.run.suite import Suite

_MAX_WRONG_ANSWERS = 24
_MAX_CALLERS = 10
_UNMEASURED = "what they notice could not be measured"


class _Call(NamedTuple):
    wrong_answers: int
    tests: list[str]


def _calls(suite: Suite, tests: list[str]) -> dict[str, _Call]:
    found: dict[str, _Call] = {}
    results = suite.experiment(tests, {"watch": True}).results if tests else {}
    for test, result in results.items():
        for call, count in result.calls.items() if result.status == "passed" else ():
            found.setdefault(call, _Call(count, [])).tests.append(test)
    return found


def _shown(call: str) -> str:
    return call.rpartition("\0")[2][:200]


def loss(trial: Trial, old_tests: list[str], new_tests: list[str]) -> str | None:
    """What the new tests miss; or why that cannot be told. None if they were seen to miss nothing."""
    if "calls" not in trial.runner.abilities:
        return _UNMEASURED
    old, new = _calls(trial.oracle, old_tests), _calls(trial.patched, new_tests)
    if old.keys() - new.keys():
        # A call with a random argument, or the time, is never made twice.
        again = _calls(trial.oracle, old_tests)
        old = {call: old[call] for call in old if call in again}
    if lost := [call for call in old if call not in new]:
        return f"no test calls {_shown(lost[0])} any more"

    def notices(suite: Suite, tests: list[str], spoil: tuple[str, int] | None) -> bool:
        order: Order = {"watch": True, "spoil": spoil, "confined": True}
        run = suite.experiment(tests, order)
        return bool(run.having(*FAILING) or run.unrun)

    # Every call gets one wrong answer before any gets a second, and the calls are taken from all over the suite.
    calls = list(old)[:: max(1, len(old) // _MAX_WRONG_ANSWERS)]
    spoils = sorted(
        (number, place) for place, call in enumerate(calls) for number in range(old[call].wrong_answers)
    )
    is_measured = False
    for number, place in spoils[:_MAX_WRONG_ANSWERS]:
        call = calls[place]
        before, after = old[call].tests[:_MAX_CALLERS], new[call].tests[:_MAX_CALLERS]
        if number == 0 and notices(trial.patched, after, None):
            return _UNMEASURED
        if notices(trial.patched, after, (call, number)):
            is_measured = True
        elif notices(trial.oracle, before, (call, number)):
            return f"a wrong answer from {_shown(call)} now goes unnoticed"
    return None if is_measured else _UNMEASURED
