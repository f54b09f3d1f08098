"""Ctrl+C, or a time limit's exception, at each place in a guarded write where Python would deliver it."""

import gc
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import stayhand
from stayhand import Project
from stayhand.store import sqlite

# Elsewhere an interrupt is one more exception in the middle of a transaction.
HOLDS_SOMETHING = (
    "stayhand/store/",
    "inbox/presence",
    "calls/gate",
    "calls/flow",
    "calls/upkeep",
    "decorator/call",
)


class Interrupter:
    """Raises at the first place that it has not raised at yet: where a function starts, or a built-in one returns."""

    def __init__(self):
        self.tried = set()

    def __call__(self, frame, event, arg):
        if event in ("call", "c_return") and any(
            part in frame.f_code.co_filename for part in HOLDS_SOMETHING
        ):
            place = (frame.f_code, frame.f_lasti, self.has_run())
            if place not in self.tried:
                self.tried.add(place)
                raise KeyboardInterrupt


@pytest.mark.filterwarnings(
    "ignore::pytest.PytestUnraisableExceptionWarning"
)  # one that lands in a finaliser
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_nothing_stays_locked_or_running_and_nothing_runs_twice(project, engine, pay, paid, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0)
    interrupter, kept = Interrupter(), []
    pay(-1)
    with Project() as other, ThreadPoolExecutor(1) as thread:
        for n in count():
            interrupter.has_run, before = lambda n=n: n in paid, len(interrupter.tried)
            with stayhand.operation_key(str(n)):
                try:
                    sys.setprofile(interrupter)
                    pay(n)
                except KeyboardInterrupt as error:
                    kept.append(error)  # with its frames, as a notebook keeps them
                finally:
                    sys.setprofile(None)
                if len(interrupter.tried) == before:
                    break
                where = "".join(traceback.format_exception(kept[-1]))
                for each in (other, project):
                    thread.submit(each.gate.beat, "nobody", []).result()
                assert "running" not in [each["outcome"] for each in project.operations.list(limit=1)], where
                again = pay(n)
            assert paid.count(n) == 1 or (again.code, paid.count(n)) == ("OUTCOME_UNKNOWN", 0), again

    assert len(kept) > 100 and project.record.verify()["ok"]
    kept.clear()
    gc.collect()  # while its warnings are ignored
