"""Standing grants: "always" for exact arguments, and "like this" for the same targets."""

import pytest

from stayhand import StayhandError
from tests.support import stayhand, stayhand_json, stored_bytes


@pytest.fixture
def send(project):
    @project.tool(effect="write", wait=False)
    def send_email(to, body, api_key=None):
        return "sent"

    def call(*args, run="chat-1", agent="mailer", **kwargs):
        with project.run(agent=agent, id=run):
            return send_email(*args, **kwargs)

    return call


def test_a_grant_holds_in_any_run_until_it_is_revoked(project, folder, send):
    args = ("ops@example.org", "Nightly report", "sk-live-4eC39HqLyjWDarjtT1zdp7dc")
    stayhand("approvals", "approve", send(*args).request_id, "--always")

    assert [send(*args, run=run) for run in ("chat-1", "chat-2")] == ["sent", "sent"]
    (grant,) = stayhand_json("grants", "list")
    assert (grant["tool"], grant["agent"], grant["approvedBy"], grant["uses"]) == (
        "send_email",
        "mailer",
        "owner",
        2,
    )
    assert grant["args"]["body"] == "Nightly report"
    assert grant["argsHash"]
    assert args[2].encode() not in stored_bytes(folder / ".stayhand") + str(grant).encode()

    stayhand("grants", "revoke", grant["id"])

    assert send(*args).code == "PENDING"
    assert project.grants.list() == []
    assert [each["revokedBy"] for each in stayhand_json("grants", "list", "--revoked")] == ["owner"]


def test_a_grant_revoked_before_its_first_use_lets_nothing_run(project, send):
    view = project.approvals.approve(send("ops@example.org", "Hi").request_id, always=True)
    project.grants.revoke(view["grantId"])

    assert send("ops@example.org", "Hi").code == "PENDING"


def test_a_revoked_grant_cannot_be_revived_in_the_database(project, send):
    view = project.approvals.approve(send("ops@example.org", "Hi").request_id, always=True)
    project.grants.revoke(view["grantId"])
    with project.store.write() as tx:
        tx.run("UPDATE grants SET revoked_at = NULL WHERE id = ?", (view["grantId"],))

    assert send("ops@example.org", "Hi").code == "PENDING"


def test_a_grant_never_outranks_a_block(project, configure, send):
    project.approvals.approve(send("ops@example.org", "Hi").request_id, always=True)
    configure('[[rule]]\ntool = "send_*"\ndecision = "block"')

    assert send("ops@example.org", "Hi").code == "BLOCKED"


@pytest.mark.parametrize(("span", "in_another_run"), [("run", False), ("hour", True), ("forever", True)])
def test_calls_like_this_are_the_same_agent_tool_and_target(project, send, span, in_another_run):
    stayhand("approvals", "approve", send("ops@example.org", "First").request_id, "--like", span)

    assert send("ops@example.org", "Second") == "sent"
    assert (send("ops@example.org", "Third", run="chat-2") == "sent") is in_another_run
    assert send("evil@example.net", "Second").code == "PENDING"
    assert send(["ops@example.org", "evil@example.net"], "Second").code == "PENDING"
    assert send("ops@example.org, evil@example.net", "Second").code == "PENDING"
    assert send("ops@example.org", "Fourth", agent="other", run="chat-3").code == "PENDING"
    (grant,) = project.grants.list()
    assert [target["value"] for target in grant["targets"]] == ["ops@example.org"]


def test_calls_like_this_keep_each_target_in_its_place(project):
    @project.tool(effect="write", wait=False)
    def transfer(from_account, to_account, amount):
        return "moved"

    project.approvals.approve(transfer("savings-1", "current-2", 5).request_id, like="forever")

    assert transfer("savings-1", "current-2", 6) == "moved"
    assert transfer("current-2", "savings-1", 6).code == "PENDING"


def test_calls_like_this_do_not_cover_a_rule_that_the_person_never_saw(project, configure, send):
    project.approvals.approve(send("ops@example.org", "First").request_id, like="forever")
    configure('[[rule]]\nwhen = { body = { glob = "*password*" } }\ndecision = "ask"')

    assert send("ops@example.org", "The password is hunter2").code == "PENDING"


def test_calls_like_this_are_not_offered_for_a_tool_that_always_asks(project, pay):
    id = pay("DE89370400440532013000").request_id

    assert "like" not in project.approvals.show(id)["offers"]
    with pytest.raises(StayhandError, match="does not fit"):
        project.approvals.approve(id, like="hour")
