"""Caps on the number of calls, and on the sum of an argument."""

import subprocess

import pytest

from stayhand import DefiniteFailure

ALLOW = '[[rule]]\ndecision = "allow"\n'


def cap(per="day", max=100, sum='sum = "amount"'):
    return f'{ALLOW}[[cap]]\ntool = "pay"\nper = "{per}"\nmax = {max}\n{sum}\n'


@pytest.fixture
def pay(project):
    @project.tool(effect="write", on_failure="return")
    def pay(**args):
        if args.get("fail"):
            raise {"surely": DefiniteFailure, "maybe": TimeoutError}[args["fail"]]()
        return "paid"

    def call(run="one", **args):
        with project.run(agent="billing", id=run):
            return getattr(result := pay(**args), "code", result)

    return call


def test_a_sum_may_reach_its_cap_exactly(configure, pay):
    configure(cap(max=0.3))

    assert [pay(amount=each) for each in (0.1, 0.2, 1e-9, 0)] == ["paid", "paid", "BLOCKED", "paid"]


def test_no_odd_amount_gets_round_a_cap(configure, pay):
    configure(cap())
    odd = [-1, "5", None, True, [], [5, -5], {"value": 5}, float("nan"), float("inf"), 1e308, 10**400]

    assert {pay(amount=amount) for amount in odd} | {pay(), pay(amount=1, Amount=500)} == {"BLOCKED"}
    assert pay(amount=100) == "paid"


@pytest.mark.parametrize(
    ("per", "in_another_run"), [("run", "paid"), ("hour", "BLOCKED"), ("day", "BLOCKED")]
)
def test_a_count_of_calls(configure, pay, per, in_another_run):
    configure(cap(per, max=2, sum=""))

    assert [pay(n=n) for n in range(3)] == ["paid", "paid", "BLOCKED"]
    assert pay(run="two") == in_another_run


@pytest.mark.parametrize(("per", "minutes"), [("hour", 60), ("day", 1440)])
def test_the_window_rolls(project, configure, pay, per, minutes):
    configure(cap(per))
    pay(amount=100)

    def age(by):
        with project.store.write() as tx:
            tx.run("UPDATE cap_use SET minute = minute - ? WHERE project = ?", (by, tx.project))

    age(minutes - 5)
    assert pay(amount=1) == "BLOCKED"
    age(6)
    assert pay(amount=100) == "paid"


def test_raising_a_cap_keeps_what_was_used(configure, pay):
    configure(cap(max=100))
    pay(amount=100)
    configure(cap(max=150))

    assert [pay(amount=51), pay(amount=50)] == ["BLOCKED", "paid"]


def test_only_a_call_that_surely_had_no_effect_is_refunded(project, configure, pay):
    configure(cap())
    pay(amount=100, fail="surely")
    assert pay(amount=100, fail="maybe") == "OUTCOME_UNKNOWN"
    assert pay(amount=1) == "BLOCKED"

    project.operations.resolve(project.operations.list(unknown=True)[0]["id"], happened=False)

    assert pay(amount=100) == "paid"


def test_a_cap_holds_under_concurrent_processes(project, configure, spawn):
    configure(cap(max=70))
    source = """
        import os, sys
        from stayhand import Project

        @Project().tool(effect="write")
        def pay(amount, ref):
            return "paid"

        print("ready", flush=True)
        sys.stdin.read()
        print(sum(pay(7, f"{os.getpid()}-{n}") == "paid" for n in range(6)))
    """
    processes = [spawn(source, stdin=subprocess.PIPE) for _ in range(6)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()

    assert sum(int(process.stdout.read()) for process in processes) == 10
    assert project.record.verify()["ok"]
