"""Writes whose outcome is unknown, against a real HTTP service that counts effects."""

import asyncio
import resource
import signal

import httpx
import pytest

import stayhand
from bench.bank import Trouble
from tests import support
from tests.decorator.guarding import in_thread, outcomes, sqlite_only
from tests.recovery.clients import CLIENTS, with_httpx

pytestmark = pytest.mark.usefixtures("allowed")
LOST = Trouble(effect="at once", reply="drop")
HELD = Trouble(effect="at once", reply="hold")
PAYER = """
    import sys, urllib.request, stayhand
    project = stayhand.Project()

    @project.tool
    def pay(to: str, amount: int = 5):
        return urllib.request.urlopen(f"{sys.argv[1]}/payments/{to}", b"").read()

    print(getattr(pay("a"), "code", "paid"))
"""


@pytest.fixture
def pay(project, bank):
    @project.tool(wait=False)
    def pay(to: str, amount: int = 5):
        return with_httpx("POST", f"{bank.url}/payments/{to}")

    return pay


@pytest.fixture
def unknown(bank, pay):
    """The id of a payment to "a" in the run "first", whose reply was lost."""

    def lose(project):
        bank.trouble("a", LOST)
        with project.run(id="first"):
            return pay("a").operation_id

    return lose


@sqlite_only
@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("trouble", "transport"),
    [
        (HELD, "lost"),
        (LOST, "lost"),
        (Trouble(effect="at once", reply="cut"), "lost"),
        (Trouble(500, "at once"), "replied"),
        (Trouble(429), "replied"),
    ],
    ids=["timeout", "drop", "cut", "500", "429"],
)
def test_a_write_in_doubt_is_unknown_and_is_not_repeated(project, bank, client, trouble, transport):
    @project.tool
    def pay(to: str):
        return client("POST", f"{bank.url}/payments/{to}", timeout=0.1 if trouble is HELD else 60)

    bank.trouble("a", trouble)
    first, second = pay("a"), pay("a")
    bank.await_request("a")
    assert (first.code, second.code, len(bank.keys["a"])) == ("OUTCOME_UNKNOWN", "OUTCOME_UNKNOWN", 1)
    (operation,) = project.operations.list(unknown=True)
    assert first.operation_id == second.operation_id == operation["id"]
    assert f"stayhand operations resolve {operation['id']}" in first
    assert (operation["args"], operation["transport"]) == ({"to": "a"}, transport)


@sqlite_only
@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("status", [400, 401, 403, 404, 408, 422])
def test_any_other_4xx_is_a_plain_failure(project, bank, client, status):
    pay = project.tool(lambda: client("POST", f"{bank.url}/payments/a"))
    bank.trouble("a", Trouble(status))
    with pytest.raises(Exception, match=f"HTTP {status}"):
        pay()
    pay()
    assert (outcomes(project), bank.effects["a"]) == (["failed", "completed"], 1)


@sqlite_only
@pytest.mark.parametrize(
    ("error", "definite", "outcome"),
    [
        (KeyError("x"), (), "unknown"),
        (httpx.ConnectError("refused"), (), "unknown"),
        (httpx.ConnectError("refused"), httpx.ConnectError, "failed"),
        (httpx.ReadTimeout("slow"), [httpx.ConnectError, KeyError], "unknown"),
        (stayhand.NotSent(), (), "failed"),
        (stayhand.DefiniteFailure("The card was declined."), (), "failed"),
    ],
    ids=repr,
)
def test_only_the_tool_can_say_that_nothing_happened(project, guard, error, definite, outcome):
    @guard(definite=definite, on_failure="return")
    def pay():
        raise error

    refusal = pay()
    assert (refusal.code, refusal.error) == ("FAILED" if outcome == "failed" else "OUTCOME_UNKNOWN", error)
    assert outcomes(project) == [outcome]


@sqlite_only
def test_an_error_that_the_caller_is_handling_is_not_the_tools(project, bank, pay):
    bank.trouble("a", Trouble(422))
    try:
        raise TimeoutError
    except TimeoutError:
        with pytest.raises(httpx.HTTPStatusError):
            pay("a")
    assert outcomes(project) == ["failed"]


@sqlite_only
@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ({"ok": False, "error": "channel_not_found"}, "failed"),
        ({"status": "error"}, "failed"),
        ({"errors": [{"message": "No."}], "data": None}, "failed"),
        ({"ok": False, "error": "upstream timed out"}, "unknown"),
        ({"ok": True}, "completed"),
    ],
    ids=str,
)
def test_a_200_whose_body_is_an_error_has_not_completed(project, bank, body, outcome):
    post = project.tool(
        lambda: with_httpx("POST", f"{bank.url}/payments/a"), error_contract=["ok", "status", "graphql"]
    )
    bank.trouble("a", Trouble(body=body))
    result = post()
    assert result.code == "OUTCOME_UNKNOWN" if outcome == "unknown" else result == body
    (operation,) = project.operations.list()
    assert (operation["outcome"], operation["transport"]) == (outcome, "replied")


@sqlite_only
def test_a_write_that_is_cancelled_as_it_runs_is_unknown(project):
    async def main():
        started = asyncio.Event()

        @project.tool
        async def pay():
            started.set()
            await asyncio.Event().wait()

        call = asyncio.create_task(pay())
        await started.wait()
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        return await pay()

    assert asyncio.run(main()).code == "OUTCOME_UNKNOWN"


def test_no_run_agent_process_or_grant_gets_an_identical_call_through(
    project, configure, bank, pay, unknown, spawn
):
    configure("[tools.pay]\nask = true")
    project.approvals.approve(pay("a").request_id, always=True)
    unknown(project)
    with project.run(agent="other"):
        assert pay("a").code == "OUTCOME_UNKNOWN"
    assert pay(to="a", amount=5).code == "OUTCOME_UNKNOWN"
    assert spawn(PAYER, bank.url).stdout.read() == "OUTCOME_UNKNOWN\n"
    assert bank.effects["a"] == 1


def test_a_reworded_call_to_the_same_target_asks(project, bank, pay, unknown):
    unknown(project)
    assert pay("b")["id"] == "b"
    with project.run(subject="another customer"):
        assert pay("a")["id"] == "a"
    reworded = pay("a", 6)
    assert reworded.code == "PENDING"
    project.approvals.approve(reworded.request_id)
    assert pay("a", 6)["id"] == "a"


@sqlite_only
def test_with_no_target_any_other_call_asks(project):
    @project.tool(wait=False)
    def add(amount: int):
        raise TimeoutError

    assert [add(1).code, add(2).code] == ["OUTCOME_UNKNOWN", "PENDING"]


def test_settled_as_not_having_happened_it_may_run(project, pay, unknown):
    op = unknown(project)
    support.stayhand("operations", "resolve", op, "--did-not-happen", "--yes")
    assert project.operations.show(op)["args"] is None
    assert pay("a")["id"] == "a"


def test_settled_as_having_happened_it_is_already_done_and_then_asks(project, bank, pay, unknown):
    project.operations.resolve(unknown(project), True)
    with project.run(id="first"):
        assert [pay("a").code, pay("a").code] == ["ALREADY_DONE"] * 2
    with project.run(id="second"):
        assert pay("a").code == "ALREADY_DONE"
    with project.run(id="third"):
        assert pay("a").code == "ALREADY_DONE"
        asked = pay("a")
        assert (asked.code, bank.effects["a"]) == ("PENDING", 1)
        project.approvals.approve(asked.request_id)
        assert pay("a")["id"] == "a"
    with project.run(id="fourth"):
        assert pay("a")["id"] == "a"


def test_an_identical_write_is_a_duplicate_only_while_one_runs(project, bank, pay):
    bank.trouble("a", HELD)
    first = in_thread(pay, "a")
    bank.await_request("a")
    assert pay("a").code == "DUPLICATE_CALL"
    bank.release("a")
    assert first.result(60) == pay("a")
    assert bank.effects["a"] == 2


def test_a_silent_owner_is_not_a_dead_one(project, bank, pay, spawn):
    bank.trouble("a", HELD)
    payer = spawn(PAYER, bank.url)
    bank.await_request("a")
    payer.send_signal(signal.SIGSTOP)
    with project.store.write() as tx:
        tx.run("UPDATE operations SET beat = 0 WHERE project = ?", (tx.project,))
    (operation,) = project.operations.list()
    with pytest.raises(stayhand.StayhandError) as raised:
        project.operations.resolve(operation["id"], False)
    assert raised.value.code == "OWNER_ALIVE"
    payer.kill()
    payer.wait()
    assert (outcomes(project), pay("a").code) == (["unknown"], "OUTCOME_UNKNOWN")
    assert project.operations.resolve(operation["id"], False)["outcome"] == "failed"


def test_a_late_receipt_that_contradicts_a_person_is_flagged(project, bank, pay):
    bank.trouble("a", Trouble(422, reply="hold"))
    call = in_thread(pay, "a")
    bank.await_request("a")
    op = project.operations.resolve(project.operations.list()[0]["id"], True)["id"]
    bank.release("a")
    assert isinstance(call.exception(60), httpx.HTTPStatusError)
    assert project.operations.show(op)["conflict"] is True


@sqlite_only
def test_a_result_is_not_lost_when_its_receipt_cannot_be_stored(project, guard, caplog):
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)

    @guard
    def pay():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limit[1]))  # the disk fills up
        return "paid"

    try:
        results = [pay(), pay()]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert (results[0], results[1].code) == ("paid", "BLOCKED")
    assert "could not be recorded" in caplog.text
    project.tool(lambda: None, effect="read")()
    assert outcomes(project) == ["completed", "completed"]
