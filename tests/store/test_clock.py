"""A clock that was wrong and is corrected frees no cap, blocks none for long, and keeps nothing alive."""

import time
from itertools import count

import pytest

from stayhand.core import machine
from tests.teams.support import ASK, call

CAP = '[[cap]]\ntool = "send"\nper = "day"\nmax = 3\n'
HOUR = 1 / 24
numbers = count()


@pytest.fixture
def engine():
    return "sqlite"  # PostgreSQL's clock is the server's


@pytest.fixture
def clock(monkeypatch):
    """Set the clock to so many days from now. `passing`: that time really goes by. `restart`: the machine does."""
    real, state = time.time_ns(), {"days": 0, "uptime": 0, "boot": 0}
    monkeypatch.setattr(time, "time_ns", lambda: real + int(state["days"] * 86400e9))
    monkeypatch.setattr(machine, "uptime_ms", lambda: int(state["uptime"] * 86400e3))
    monkeypatch.setattr(machine, "boot", lambda: f"boot {state['boot']}")

    def set_to(days, *, passing=False, restart=False):
        state["uptime"] += days - state["days"] if passing else 0
        state["boot"] += restart
        state["days"] = days

    return set_to


@pytest.fixture
def sends(project, configure):
    """Try so many calls in a new run, and say how many the cap let through."""
    configure(CAP)

    def send(times):
        run = f"run{next(numbers)}"
        return sum(
            project.gate.before(call("send", run, n=next(numbers)))["status"] == "run" for _ in range(times)
        )

    return send


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("wrong", [2, 1000, -HOUR, -2, -15_000])
def test_use_from_before_and_during_a_wrong_time_counts_for_its_day(sends, clock, wrong, restart):
    clock(-5)
    assert sends(3) == 3
    clock(0, passing=True)
    assert sends(1) == 1
    clock(wrong, restart=restart)
    assert sends(1) == 1

    clock(0)
    assert sends(3) == 1
    clock(0.9, passing=True)
    assert sends(1) == 0
    clock(1.1, passing=True)
    assert sends(4) == 3


@pytest.mark.parametrize("restart", [False, True])
def test_a_wrong_year_after_an_idle_weekend_does_not_make_its_use_look_old(sends, clock, restart):
    clock(-3)
    sends(1)
    clock(0, passing=True)
    clock(1000, restart=restart)
    assert sends(3) == 3

    clock(0)

    assert sends(1) == 0


def test_a_clock_that_is_behind_frees_nothing_meanwhile(sends, clock):
    assert sends(3) == 3
    clock(-400)
    assert sends(1) == 0


def test_use_under_a_wrong_year_gets_its_true_age_where_the_uptime_tells(sends, clock):
    sends(1)
    clock(1000)
    assert sends(3) == 3
    clock(1030, passing=True)

    clock(30)

    assert sends(4) == 3


def test_a_refund_of_use_that_has_moved_does_not_lift_the_cap(project, configure, clock):
    configure('[[cap]]\nper = "day"\nsum = "amount"\nmax = 100')
    clock(1000)
    project.gate.before(lost := call(amount=90))
    project.gate.after(lost, {"outcome": "unknown"})
    clock(0)
    assert project.gate.before(call("tip", amount=11))["status"] == "refuse"

    project.operations.resolve(lost["op"], happened=False)

    clock(2, passing=True)
    assert [project.gate.before(call("tip", amount=n))["status"] for n in (100, 1)] == ["run", "refuse"]


def test_nothing_with_a_lifetime_outlives_the_wrong_clock_that_dated_it(project, configure, clock):
    configure(f"[approvals]\nexpires_seconds = 900\n{ASK}")
    gate, to = project.gate, "DE89370400440532013000"
    clock(1000)
    project.approvals.approve(gate.before(once := call(amount=1))["requestId"])
    project.approvals.approve(gate.before(like := call(iban=to, amount=2))["requestId"], like="hour")
    gate.stop(once), gate.stop(like)
    gate.before(hooked := {**call("post"), "detached": "tool"})
    tokens = [project.tokens.create("ann", days=1)["token"], project.tokens.create("bob")["token"]]

    def in_force():
        return [
            *(gate.check(each)["decision"] == "allow" for each in (call(amount=1), call(iban=to, amount=3))),
            bool(project.grants.list()),
            project.operations.show(hooked["op"])["outcome"] == "running",
            *(bool(project.tokens.holder(token)) for token in tokens),
        ]

    clock(1000 - 0.01 * HOUR)  # as a time server may set it
    assert in_force() == [True] * 6
    clock(0)
    assert in_force() == [False] * 5 + [True]
