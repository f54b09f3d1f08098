"""A call that waits for a person."""

import pytest

from tests.proxy.driver import BOTH_ENGINES, PAYMENT, code, outcomes, request_in, said, text
from tests.support import until


@BOTH_ENGINES
def test_a_waiting_call_sends_progress_and_holds_up_no_other(connect, server, project):
    proxy = connect()
    sent = proxy.start("pay", PAYMENT, _meta={"progressToken": "p"})
    request = request_in(project)
    assert (request["agent"], request["server"], request["args"]) == ("test-client", "bank", PAYMENT)
    assert [text(proxy.reply(each)) for each in [proxy.start("look") for _ in range(30)]] == ["did look"] * 30
    first, second = (proxy.notice("notifications/progress")["params"] for _ in range(2))
    assert first["progressToken"] == "p" and 0 < first["progress"] < second["progress"] < 0.001
    assert request["id"] in first["message"] and not server.effects()
    project.approvals.approve(request["id"])
    assert text(proxy.reply(sent)) == "did pay"
    assert server.effects() == [PAYMENT]


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_a_denial_is_a_result_that_the_model_reads(connect, server, project, version):
    proxy = connect("--which", "billing", version=version)
    sent = proxy.start("pay", PAYMENT)
    request = request_in(project)
    assert request["agent"] == "billing"
    project.approvals.deny(request["id"], "Pay on Friday.")
    reply = proxy.reply(sent)
    assert reply["result"]["isError"] and code(reply) == "DENIED"
    assert "DENIED" in text(reply) and "Pay on Friday." in text(reply)
    assert reply["result"].get("resultType") == ("complete" if version > "2026" else None)
    assert not server.effects()


@BOTH_ENGINES
def test_a_cancelled_call_never_runs_and_its_retry_collects_the_answer(connect, server, project):
    proxy = connect()
    sent = proxy.start("pay", PAYMENT)
    request_in(project)
    proxy.cancel(sent)
    project.approvals.approve(request_in(project, "stopped")["id"])
    proxy.call("look")
    assert not server.effects() and not server.received("notifications/cancelled")
    assert text(proxy.call("pay", PAYMENT)) == "did pay"
    assert server.effects() == [PAYMENT] and proxy.heard == []


@pytest.mark.parametrize("ending", ["kill", "leave"])
def test_the_request_of_a_proxy_that_has_gone_is_collected_by_the_next(connect, server, project, ending):
    proxy = connect()
    proxy.start("pay", PAYMENT)
    request_in(project)
    getattr(proxy, ending)()
    project.approvals.approve(request_in(project, "stopped")["id"])
    assert not server.effects()
    assert text(connect().call("pay", PAYMENT)) == "did pay"
    assert server.effects() == [PAYMENT]


@pytest.mark.parametrize(
    ("option", "config"), [(["--wait-seconds", "0.2"], ""), ([], "[tools.pay]\nwait = false")]
)
def test_a_limited_wait_answers_pending(connect, server, project, configure, option, config):
    configure(config)
    proxy = connect(*option)
    reply = proxy.call("pay", PAYMENT)
    assert code(reply) == "PENDING" and "same arguments" in text(reply)
    assert request_in(project, "stopped")["id"] == reply["result"]["_meta"]["stayhand/requestId"]
    project.approvals.approve(reply["result"]["_meta"]["stayhand/requestId"])
    assert code(proxy.call("pay", {**PAYMENT, "amount": 6})) == "PENDING"
    assert text(proxy.call("pay", PAYMENT)) == "did pay"
    assert server.effects() == [PAYMENT]


@BOTH_ENGINES
@pytest.mark.parametrize("answer", [{}, {"like": "hour"}], ids=["once", "like"])
def test_a_clients_retries_that_wait_together_get_the_result_of_one(connect, server, project, answer):
    proxy = connect()
    sent = [proxy.start("pay", PAYMENT) for _ in range(3)]
    until(lambda: len(request_in(project)["waiters"]) == 3)
    project.approvals.approve(request_in(project)["id"], **answer)
    assert [text(proxy.reply(each)) for each in sent] == ["did pay"] * 3
    assert server.effects() == [PAYMENT]


NEEDS_INPUT = {
    "resultType": "input_required",
    "requestState": "s1",
    "inputRequests": {"k": {"method": "roots/list"}},
}
CONTINUATION = {"requestState": "s1", "inputResponses": {"k": {"roots": []}}}


def approved(proxy, project, **params):
    project.approvals.approve(proxy.call("pay", PAYMENT)["result"]["_meta"]["stayhand/requestId"])
    return proxy.call("pay", PAYMENT, **params)


def test_only_the_true_continuation_shares_the_approval(connect, server, project):
    proxy = connect("--wait-seconds", 0, version="2026-07-28")
    server.script([{"reply": NEEDS_INPUT}])
    assert approved(proxy, project)["result"] == NEEDS_INPUT
    assert code(proxy.call("pay", {**PAYMENT, "amount": 5.0}, **CONTINUATION)) == "PENDING"
    assert code(proxy.call("note", PAYMENT, **CONTINUATION)) == "PENDING"
    assert code(proxy.call("pay", PAYMENT, requestState="guess")) == "DUPLICATE_CALL"
    assert text(proxy.call("pay", PAYMENT, **CONTINUATION)) == "did pay"
    assert server.received("tools/call")[-1]["params"].items() >= CONTINUATION.items()
    assert code(proxy.call("pay", PAYMENT, **CONTINUATION)) == "PENDING"
    assert server.effects() == [PAYMENT] and outcomes(project) == ["completed"]


def test_starting_over_after_an_input_request_asks_anew(connect, server, project):
    proxy = connect("--wait-seconds", 0, version="2026-07-28")
    server.script([{"reply": NEEDS_INPUT}])
    approved(proxy, project)
    assert code(proxy.call("pay", PAYMENT)) == code(proxy.call("pay", PAYMENT, **CONTINUATION)) == "PENDING"
    assert outcomes(project) == ["failed"] and not server.effects()


@pytest.mark.parametrize(
    ("started", "method", "ending", "outcome"),
    [
        ({"task": {"taskId": "t"}}, "tasks/result", said("paid"), "completed"),
        ({"task": {"taskId": "t"}}, "tasks/cancel", {"status": "cancelled"}, "unknown"),
        (
            {"resultType": "task", "taskId": "t"},
            "tasks/get",
            {"status": "completed", "result": said("ok")},
            "completed",
        ),
        (
            {"resultType": "task", "taskId": "t"},
            "tasks/get",
            {"status": "failed", "error": {"code": -32602}},
            "failed",
        ),
    ],
)
def test_a_task_is_running_until_its_ending_is_seen(
    connect, server, project, started, method, ending, outcome
):
    proxy = connect("--wait-seconds", 0)
    server.script([{"reply": started}], [{"reply": {"status": "working"}}], [{"reply": ending}])
    assert approved(proxy, project, task={})["result"] == started
    proxy.ask("tasks/get", taskId="t")
    assert proxy.call("pay", PAYMENT, task={})["error"]["data"]["stayhand/code"] == "DUPLICATE_CALL"
    assert proxy.ask(method, taskId="t")["result"] == ending
    assert outcomes(project) == [outcome]
