"""Waiting for a person: in threads, in tasks, in other processes, and not at all."""

import asyncio
import signal
import threading

import pytest

from stayhand import operation_key
from tests.decorator.guarding import in_thread, outcomes, sqlite_only, waiting
from tests.support import stayhand, until

PAYER = """
    import sys, stayhand
    project = stayhand.Project()

    @project.tool(ask=True, wait=sys.argv[1] == "wait")
    def pay(amount: int):
        return "paid"

    with project.run(agent="billing"):
        result = pay(5)
    print(getattr(result, "code", result))
"""


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: int):
        paid.append(amount)
        return "paid"

    return pay


@pytest.fixture
def pay_async(project, paid):
    @project.tool(ask=True)
    async def pay(amount: int):
        paid.append(amount)
        return "paid"

    return pay


def test_a_call_waits_and_runs_once_when_approved_from_a_terminal(project, guard, pay, paid):
    call = in_thread(guard(pay, ask=True), 5)
    request = waiting(project)
    assert paid == []
    stayhand("approvals", "approve", request["id"], "--yes")
    assert (call.result(60), paid) == ("paid", [5])
    assert project.operations.list()[0]["requestId"] == request["id"]


def test_a_denial_carries_its_note_and_a_later_call_asks_anew(project, guard, pay, paid):
    call = in_thread(guard(pay, ask=True), 5)
    project.approvals.deny(first := waiting(project)["id"], "Use the other account.")
    assert call.result(60).code == "DENIED" and "Use the other account." in call.result()
    assert guard(pay, ask=True, wait=False)(5).request_id != first
    assert paid == []


def test_without_waiting_another_process_collects_the_answer(project, spawn):
    def attempt():
        return spawn(PAYER, "no").stdout.read().strip()

    assert attempt() == "PENDING"
    (request,) = project.approvals.list()
    project.approvals.approve(request["id"])
    assert [attempt(), attempt()] == ["paid", "PENDING"]


@sqlite_only
def test_a_tool_or_a_run_may_limit_the_wait(project, guard, pay, paid):
    assert guard(pay, ask=True, wait=0.01)(5).code == "PENDING"
    with project.run(wait=False):
        assert guard(pay, ask=True)(5).code == "PENDING"
    assert [each["status"] for each in project.approvals.list()] == ["stopped"]
    assert paid == []


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_the_request_outlives_its_waiter(project, spawn, death):
    interruptible = "    import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + PAYER
    waiter = spawn(interruptible, "wait")
    request = waiting(project)
    waiter.send_signal(death)
    waiter.wait()
    until(lambda: project.approvals.show(request["id"])["status"] == "stopped")
    project.approvals.approve(request["id"])
    assert outcomes(project) == []
    assert spawn(PAYER, "no").stdout.read() == "paid\n"


async def eventually(condition):
    return await asyncio.to_thread(until, condition)


@pytest.mark.parametrize("always", [False, True])
def test_identical_waiting_calls_share_one_answer(project, pay_async, paid, caplog, always):
    async def main():
        calls = asyncio.gather(*(pay_async(5) for _ in range(4)))
        await eventually(lambda: caplog.text.count("waits for a person") == 4)
        project.approvals.approve(waiting(project)["id"], always=always)
        return await calls

    results = [getattr(each, "code", each) for each in asyncio.run(main())]
    assert (results, len(paid)) == (["paid"] * 4, 1)


@sqlite_only
@pytest.mark.parametrize("keys", ["aba", "baa"])
def test_waiting_calls_with_keys_of_their_own_are_no_retries(project, pay_async, paid, caplog, keys):
    async def keyed(key):
        with operation_key(key):
            return await pay_async(5)

    async def main():
        calls = []
        for key in keys:
            calls.append(asyncio.create_task(keyed(f"invoice-{key}")))
            await eventually(lambda: caplog.text.count("waits for a person") == len(calls))
        project.approvals.approve(waiting(project)["id"], always=True)
        return await asyncio.gather(*calls)

    assert (asyncio.run(main()), len(paid)) == (["paid"] * 3, 2)


@sqlite_only
def test_many_waiting_tasks_hold_up_neither_the_loop_nor_other_calls(project, pay_async, paid):
    @project.tool(effect="read")
    async def balance():
        return 7

    async def main():
        calls = [asyncio.create_task(pay_async(amount)) for amount in range(40)]
        await eventually(lambda: project.approvals.count() == 40)
        assert await balance() == 7
        for request in project.approvals.list():
            project.approvals.approve(request["id"])
        await asyncio.gather(*calls)

    asyncio.run(main())
    assert sorted(paid) == list(range(40))


def test_cancelling_stops_the_request_and_the_call_never_runs_by_itself(project, pay_async, paid):
    async def main():
        call = asyncio.create_task(pay_async(5))
        request = await asyncio.to_thread(waiting, project)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert project.approvals.show(request["id"])["status"] == "stopped"
        project.approvals.approve(request["id"])
        await eventually(lambda: "stayhand-wait" not in [thread.name for thread in threading.enumerate()])
        assert paid == []
        assert await pay_async(5) == "paid"

    asyncio.run(main())


@sqlite_only
@pytest.mark.parametrize(
    ("during", "outcome", "retry"), [("before", "failed", "paid"), ("after", "completed", "ALREADY_DONE")]
)
def test_a_call_cancelled_inside_the_gate_pays_once(project, allowed, monkeypatch, during, outcome, retry):
    entered, cancelled, paid = threading.Event(), threading.Event(), []
    real = getattr(project.gate, during)

    def slowly(*args):
        entered.set()
        cancelled.wait()
        return real(*args)

    @project.tool
    async def pay():
        paid.append(1)
        return "paid"

    async def main():
        call = asyncio.create_task(pay())
        await asyncio.to_thread(entered.wait)
        call.cancel()
        cancelled.set()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert outcomes(project) == [outcome]
        return await pay()

    monkeypatch.setattr(project.gate, during, slowly)
    assert asyncio.run(main()).startswith(retry)
    assert paid == [1]


@sqlite_only
@pytest.mark.parametrize(("after", "outcome"), [("before", "failed"), ("after", "completed")])
def test_ctrl_c_inside_the_gate_leaves_nothing_running(project, allowed, pay, monkeypatch, after, outcome):
    real = getattr(project.gate, after)

    def interrupted(*args):
        monkeypatch.setattr(project.gate, after, real)
        real(*args)
        raise KeyboardInterrupt

    monkeypatch.setattr(project.gate, after, interrupted)
    with pytest.raises(KeyboardInterrupt):
        project.tool(pay)(5)
    assert outcomes(project) == [outcome]


@sqlite_only
def test_a_request_can_be_made_ahead_of_its_call(project, pay, paid):
    guarded = project.tool(pay, ask=True, wait=False, operation_key=lambda: "call_1")
    request = project.request("pay", {"amount": 5})
    assert project.request("pay", {"amount": 5}) == request == project.approvals.list()[0]["id"]
    project.approvals.approve(request)
    assert (project.request("pay", {"amount": 5}), paid) == (None, [])
    assert guarded(5) == "paid"
    assert project.request("pay", {"amount": 5}) is None
    assert project.request("pay", {"amount": 5}, key="call_2")
