"""What became of an approval, taking an unused one back, and a question whose reason has been settled."""

import time

import pytest

from stayhand.doors.web.server import in_background
from tests.support import stayhand, stayhand_json
from tests.tasks.support import refused
from tests.web.support import ask, call, lose, refusal, run_call, sqlite_only


@pytest.mark.parametrize("always", [False, True])
def test_a_withdrawn_approval_lets_nothing_through(project, always):
    id, kept = ask(project, stopped=True), ask(project, "other", stopped=True)
    assert project.approvals.approve(id, always=always)["fate"] == "unused"
    grant = project.approvals.approve(kept, always=True)["grantId"]
    withdrawn = project.approvals.withdraw(id)
    assert (withdrawn["state"], withdrawn["fate"], withdrawn["decidedBy"]) == (*["withdrawn"] * 2, "owner")
    assert [each["id"] for each in project.grants.list()] == [grant]
    assert ask(project) != id
    assert project.record.verify()["ok"]


@sqlite_only
def test_a_call_that_has_yet_to_hear_its_approval_asks_again(project):
    waiting = call(ask=True)
    id = project.gate.before(waiting)["requestId"]
    project.approvals.approve(id)
    assert stayhand_json("approvals", "withdraw", id)["fate"] == "withdrawn"
    ruling = project.gate.before(waiting)
    assert ruling["status"] == "wait"
    assert ruling["requestId"] != id


@sqlite_only
def test_only_a_person_withdraws_and_only_what_is_unused(project, as_):
    id, approver = ask(project, stopped=True), as_("approver")
    path = f"/api/approvals/{id}/withdraw"
    assert refusal(approver.post(path)) == (409, "NOT_OFFERED")
    project.approvals.approve(id)
    assert refusal(as_("agent", "billing").post(path)) == (403, "PERSON_REQUIRED")
    assert refusal(as_("viewer").post(path)) == (403, "ROLE_REQUIRED")
    assert "Only a person" in stayhand("approvals", "withdraw", id, "--which", "billing", status=1).stderr
    op = run_call(project, call(ask=True))
    assert op in approver.post(path).json()["error"]["message"]
    used = approver.get(f"/api/approvals/{id}").json()
    assert (used["fate"], used["operation"], used["outcome"]) == ("used", op, "completed")


@sqlite_only
def test_an_approval_that_met_a_block_is_void_and_an_old_one_has_expired(project, configure, monkeypatch):
    void, old = ask(project, stopped=True), ask(project, "other", stopped=True)
    for id in (void, old):
        project.approvals.approve(id)
    configure('[approvals]\nexpires_seconds = 600\n[[rule]]\ntool = "pay"\ndecision = "block"\n')
    assert project.gate.before(call(ask=True))["code"] == "BLOCKED"
    assert [project.approvals.show(id)["fate"] for id in (void, old)] == ["void", "unused"]
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + 601 * 10**9)
    assert project.approvals.show(old)["fate"] == "expired"


@pytest.mark.parametrize(("happened", "news"), [(True, "did happen"), (False, "did not happen")])
def test_a_request_that_may_repeat_a_write_is_renewed_once_that_is_settled(project, happened, news):
    op = lose(project, "pay", {"to": "acme", "amount": 10})
    id = ask(project, "pay", {"to": "acme", "amount": 11}, stopped=True)
    assert project.approvals.show(id)["offers"] == ["once", "deny"]
    with refused("NOT_OFFERED"):
        project.approvals.approve(id, always=True)
    project.operations.resolve(op, happened)
    renewed = project.approvals.show(id)
    assert (renewed["state"], "always" in renewed["offers"]) == ("open", True)
    assert f"({op}) {news}" in renewed["why"]
    assert "may" not in renewed["why"]


@sqlite_only
def test_a_sign_in_link_names_the_port_that_is_served(project):
    with in_background(project) as server:
        assert stayhand_json("token", "link")["link"].startswith(f"{server.url}/login?")
    assert stayhand_json("token", "link")["link"].startswith("http://127.0.0.1:3456/login?")
