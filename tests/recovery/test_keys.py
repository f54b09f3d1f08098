"""Operation keys, and what is kept of a call."""

import json
import logging

import pytest

import stayhand
from tests import support
from tests.decorator.guarding import in_thread, sqlite_only

pytestmark = pytest.mark.usefixtures("allowed")


def test_a_completed_key_never_runs_again(project, guard):
    paid = []
    pay = guard(lambda amount: paid.append(amount), name="pay")
    with stayhand.operation_key("call_1"):
        assert pay(5) is None
        for agent in ("agent", "agent", "another"):
            with project.run(agent=agent):
                assert pay(5).code == "ALREADY_DONE"
        assert pay(6).code == "BLOCKED"
    with stayhand.operation_key("call_2"):
        pay(5)
    assert paid == [5, 5]


def test_a_key_whose_call_failed_may_run_again(project):
    errors = [stayhand.NotSent()]

    @project.tool(operation_key="call_id", context=["call_id"], on_failure="return")
    def pay(call_id):
        if errors:
            raise errors.pop()
        return "paid"

    assert [pay(1).code, pay(1), pay(1).code, pay(2)] == ["FAILED", "paid", "ALREADY_DONE", "paid"]


def test_a_key_that_was_told_already_done_stays_done(project):
    @project.tool(operation_key="call_id", context=["call_id"])
    def pay(call_id):
        raise TimeoutError

    project.operations.resolve(pay("first").operation_id, True)
    with project.run():
        assert [pay("retry").code, pay("retry").code] == ["ALREADY_DONE"] * 2


@sqlite_only
def test_a_key_follows_threads_but_not_the_calls_that_a_tool_makes(project):
    inner = project.tool(lambda: "ran", name="inner")
    outer = project.tool(lambda: [inner(), inner()], name="outer")
    with stayhand.operation_key("call_1"):
        assert in_thread(outer).result(60) == ["ran", "ran"]
        assert outer().code == "ALREADY_DONE"


@sqlite_only
def test_a_key_that_cannot_be_read_blocks(project):
    pay = project.tool(lambda ctx: pytest.fail("it ran"), context=["ctx"], operation_key="ctx.call_id")
    assert pay(object()).code == "BLOCKED"


@sqlite_only
def test_credentials_and_payloads_reach_no_store_record_or_log(project, guard, folder, caplog):
    caplog.set_level(logging.DEBUG, "stayhand")
    secrets = [f"hunter{number}xyzzy" for number in range(8)]

    def find(key):
        raise RuntimeError(secrets[5])

    @guard(secret=["word"], lookup=find, show=["url"])
    def post(url: str, body: str, api_key: str, word: str, memo: str):
        raise TimeoutError(f"POST {url} with {body}: {secrets[6]}")

    url = f"https://ada:{secrets[0]}@example.com/pay?token={secrets[1]}"
    with project.run():
        guard(lambda: {"text": secrets[7]}, name="read", effect="read")()
        refusal = post(url, json.dumps({"auth": {"password": secrets[2]}}), *secrets[3:5], "rent for March")
    (operation,) = project.operations.list(unknown=True)
    assert operation["args"]["memo"] == "rent for March"
    exported = support.stayhand("record", "export").stdout
    assert "rent for March" not in exported
    kept = support.stored_bytes(folder) + f"{operation}{refusal}{exported}{caplog.text}".encode()
    assert [secret for secret in secrets if secret.encode() in kept] == []
    project.operations.resolve(operation["id"], True)
    assert b"rent for March" not in support.stored_bytes(folder)


@pytest.mark.parametrize("effect", ["write", "read"])
def test_a_denial_holds_for_its_key_so_a_replayed_node_ends(project, effect):
    @project.tool(effect=effect, ask=True, wait=False, operation_key="call_id", context=["call_id"])
    def pay(amount, call_id):
        return "paid"

    first, second = pay(1, "call_1"), pay(2, "call_2")
    project.approvals.deny(first.request_id, "Wrong account.")
    assert [pay(1, "call_1").code, pay(2, "call_2").code] == ["DENIED", "PENDING"]
    project.approvals.deny(second.request_id)
    assert pay(2, "another call hears it first").code == "DENIED"
    assert [pay(1, "call_1").code, pay(2, "call_2").code, project.approvals.list()] == [
        "DENIED",
        "DENIED",
        [],
    ]
    assert "Wrong account." in pay(1, "call_1")
    assert [pay(1, "call_3").code, pay(3, "call_1").code] == ["PENDING"] * 2
