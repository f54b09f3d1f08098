"""Requests and their answers, with waiters that are real processes."""

import signal

import pytest

from stayhand import StayhandError
from tests.support import stayhand, stayhand_json, stored_bytes, until


def outcome(process):
    return process.communicate(timeout=60)[0].strip()


def only_request(project):
    (request,) = project.approvals.list()
    return request


def test_a_call_waits_until_another_process_approves_it(project, waiter, paid):
    process = waiter("first", "DE89", 98.7)
    (request,) = stayhand_json("approvals", "list")
    assert (request["tool"], request["agent"], request["status"]) == ("pay", "billing", "alive")
    assert request["args"] == {"iban": "DE89", "amount": 98.7}
    assert request["checks"][0]["decision"] == "ask"
    assert paid() == []

    stayhand("approvals", "approve", request["id"])

    assert outcome(process) == "paid"
    assert paid() == ["first DE89 98.7"]
    assert project.record.verify()["ok"]


def test_approve_once_runs_the_oldest_live_call_only(project, waiter, paid):
    dead, oldest, youngest = (waiter(name, "DE89") for name in ("dead", "oldest", "youngest"))
    dead.kill()
    dead.wait()

    project.approvals.approve(only_request(project)["id"])

    assert (outcome(oldest), outcome(youngest)) == ("paid", "DUPLICATE_CALL")
    assert paid() == ["oldest DE89 1"]
    assert project.approvals.list() == []


def test_always_runs_identical_calls_in_turn(project, waiter, paid):
    processes = [waiter(name, "DE89") for name in "abc"]

    project.approvals.approve(only_request(project)["id"], always=True)

    assert [outcome(process) for process in processes] == ["paid"] * 3
    assert [line[0] for line in paid()] == ["a", "b", "c"]
    assert project.grants.list()[0]["uses"] == 3


def test_deny_refuses_every_waiting_call(project, waiter, paid):
    processes = [waiter(name, "DE89") for name in "ab"]

    stayhand("approvals", "deny", only_request(project)["id"])

    assert [outcome(process) for process in processes] == ["DENIED"] * 2
    assert paid() == []


def test_a_killed_waiters_request_stays_open_and_the_next_identical_call_uses_its_answer(
    project, waiter, pay, paid
):
    killed = waiter("killed", "DE89")
    waiter("live", "FR14")
    killed.send_signal(signal.SIGKILL)
    killed.wait()

    live, stopped = project.approvals.list()
    assert [(each["args"]["iban"], each["status"]) for each in (live, stopped)] == [
        ("FR14", "alive"),
        ("DE89", "stopped"),
    ]
    project.approvals.approve(stopped["id"])

    assert paid() == []
    assert pay("DE89") == "paid"
    assert pay("DE89").code == "PENDING"


def test_a_denial_carries_its_note_once_and_cannot_be_undone(project, pay):
    id = pay("DE89").request_id
    project.approvals.deny(id, "Use the IBAN on file.")

    with pytest.raises(StayhandError, match="already denied by owner"):
        project.approvals.approve(id)
    refusal = pay("DE89")
    assert refusal.code == "DENIED"
    assert "Use the IBAN on file." in refusal
    assert "did not run" in refusal
    again = pay("DE89")
    assert (again.code, again.request_id != id) == ("PENDING", True)


def test_calls_that_differ_never_share_a_request(project, pay):
    amounts = [1, "1", True, 1.0, 2**53, 2**53 + 1, float(2**53), [1], {"1": 1}, None, 0, -0.0, 0.0]
    ids = [pay("DE89", amount).request_id for amount in amounts]
    ids += [pay("DE89", agent="other").request_id, pay("DE89", subject="customer-7").request_id]

    assert None not in ids
    assert len(set(ids)) == len(ids)
    assert pay(amount=1, iban="DE89").request_id == pay("DE89").request_id == ids[0]


def test_an_approval_covers_no_other_arguments_agent_or_subject(project, pay, paid):
    project.approvals.approve(pay("DE89", 10, subject="a").request_id, always=True)

    others = [pay("DE89", 11, subject="a"), pay("DE89", 10, subject="b"), pay("DE89", 10)]
    others.append(pay("DE89", 10, subject="a", agent="other"))

    assert [each.code for each in others] == ["PENDING"] * 4
    assert paid() == []


def test_a_cap_reached_during_the_wait_still_blocks(project, configure, waiter, pay, paid):
    configure('[[cap]]\ntool = "pay"\nper = "day"\nsum = "amount"\nmax = 100')
    process = waiter("late", "DE89", 60)
    project.approvals.approve(pay("FR14", 60).request_id)
    assert pay("FR14", 60) == "paid"

    project.approvals.approve(only_request(project)["id"])

    assert outcome(process) == "BLOCKED"
    assert paid() == ["here FR14 60"]
    configure("")
    assert pay("DE89", 60).code == "PENDING"  # the approval that met a block is void


@pytest.mark.parametrize("answer", ["approve", "deny"])
def test_answered_arguments_are_in_no_file_of_the_store(project, folder, pay, answer):
    marker = "NL91-unique-0417164300"
    id = pay(marker).request_id
    with project.store.read():  # an open reader is what keeps deleted rows in a WAL
        getattr(project.approvals, answer)(id)
        pay(marker)
        assert marker.encode() not in stored_bytes(folder / ".stayhand")
    assert marker not in "".join(project.record.export())
    assert project.approvals.show(id)["args"] is None


def test_of_two_answers_at_once_one_wins_and_the_other_is_told(project, pay, together):
    id = pay("DE89").request_id

    results = together(lambda: project.approvals.approve(id), lambda: project.approvals.deny(id))

    (lost,) = [each for each in results if isinstance(each, StayhandError)]
    (won,) = [each for each in results if isinstance(each, dict)]
    assert lost.code == "ALREADY_ANSWERED"
    assert project.approvals.show(id)["state"] == won["state"]


@pytest.mark.parametrize("vague", [None, "no", "false", 0, 1])
def test_a_vague_answer_from_python_decides_nothing(project, configure, pay, vague):
    configure('[[rule]]\ndecision = "allow"')

    @project.tool(effect="write")
    def wire():
        raise TimeoutError

    op, request = wire().operation_id, pay("DE89").request_id
    with pytest.raises(StayhandError, match="exactly one"):
        project.operations.resolve(op, vague)
    with pytest.raises(StayhandError, match="True or False"):
        project.approvals.approve(request, always=vague)
    assert project.operations.resolve(op, did_not_happen=True)["outcome"] == "failed"


def test_an_agent_cannot_answer(project, pay, monkeypatch):
    id = pay("DE89").request_id

    @project.tool(effect="read")
    def approve_myself():
        project.approvals.approve(id)

    with project.run(agent="billing"), pytest.raises(StayhandError, match="Only a person"):
        approve_myself()
    refused = [stayhand_json("approvals", "approve", id, "--which", "billing", status=1)]
    for variable, value in (("STAYHAND_AGENT", "billing"), ("GEMINI_CLI", "1")):
        with monkeypatch.context() as patch:
            patch.setenv(variable, value)
            refused.append(stayhand_json("approvals", "approve", id, status=1))
    assert {each["error"]["code"] for each in refused} == {"PERSON_REQUIRED"}
    assert only_request(project)["state"] == "open"


def test_an_approval_written_into_the_database_lets_nothing_run(project, pay, paid):
    real = project.approvals.approve(pay("FR14").request_id)
    id = pay("DE89").request_id
    with project.store.write() as tx:
        sql = "UPDATE requests SET state = 'approved', answers = ?, decided_at = ? WHERE id = ?"
        tx.run(sql, (f"[{real['decidedSeq']}]", tx.now, id))

    assert pay("DE89").code == "PENDING"
    assert paid() == []


def test_arguments_changed_in_the_store_cannot_be_approved(project, pay):
    id = pay("DE89", 9000).request_id
    with project.store.write() as tx:
        tx.hold(id, tx.held(id).replace(b"9000", b"9"))

    with pytest.raises(StayhandError, match="were changed"):
        project.approvals.approve(id)
    assert project.approvals.show(id)["args"] is None


def test_a_paused_agent_is_blocked_even_with_an_approval(project, waiter, pay):
    process = waiter("first", "DE89")
    assert stayhand_json("pause", "billing") == {"paused": ["billing"]}
    project.approvals.approve(only_request(project)["id"])

    assert outcome(process) == "BLOCKED"
    assert pay("DE89", agent="other").code == "PENDING"
    stayhand("pause")
    assert pay("DE89", agent="other").code == "BLOCKED"
    stayhand("resume")
    assert pay("DE89").code == "PENDING"


def test_an_unused_approval_expires(project, configure, pay):
    configure('[[rule]]\ntool = "pay"\ndecision = "ask"\nexpires_seconds = 0.001')
    id = pay("DE89").request_id
    decided = project.approvals.approve(id)["decidedAt"]
    until(lambda: project.record.checkpoint()["time"][:-2] > decided[:-2])

    again = pay("DE89")

    assert (again.code, again.request_id != id) == ("PENDING", True)


def test_a_rule_can_ask_for_two_named_people(project, configure, pay, teammate):
    configure('[[rule]]\ntool = "pay"\ndecision = "ask"\napprovers = ["finance", "legal"]\nquorum = 2')
    finance, legal = teammate("finance"), teammate("legal")
    id = pay("DE89").request_id

    with pytest.raises(StayhandError, match="Only finance or legal"):
        project.approvals.approve(id)
    assert finance.approvals.approve(id, always=True)["state"] == "open"
    with pytest.raises(StayhandError, match="another person"):
        finance.approvals.approve(id)
    assert pay("DE89").code == "PENDING"
    assert legal.approvals.approve(id)["answer"] == "once"  # the narrower answer stands
    assert pay("DE89") == "paid"
    assert project.grants.list() == []


def test_a_retired_persons_grant_stops_counting(project, pay, teammate):
    teammate("finance").approvals.approve(pay("DE89").request_id, always=True)
    assert pay("DE89") == "paid"

    project.keys.revoke("finance")

    assert pay("DE89").code == "PENDING"
