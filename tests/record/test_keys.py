"""Whose key signs what, and who may change that."""

import json
import os
import stat

import pytest

from stayhand import Project
from tests.support import stayhand, stayhand_json


@pytest.fixture
def work(project):
    """Make a call as an agent, as a new process would."""

    def call(agent):
        with Project(project.root) as fresh:

            @fresh.tool(effect="read")
            def look():
                return "seen"

            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("STAYHAND_AGENT", agent)
                return look()

    return call


def last_event(project):
    return json.loads(list(project.record.export())[-1])


def test_the_first_write_makes_the_persons_key_for_them_alone(project, work):
    assert project.keys.show()["publicKey"] is None

    work("billing")

    key = stayhand_json("key", "show")
    assert stat.S_IMODE(os.stat(key["path"]).st_mode) == 0o600
    assert (
        last_event(project).items()
        >= {"who": "owner", "which": "billing", "signer": key["publicKey"]}.items()
    )


def test_protect_enrols_active_agents_and_locks_out_the_rest(project, work, monkeypatch):
    work("billing")
    with monkeypatch.context() as patch:
        patch.setenv("STAYHAND_KEY_PASSPHRASE", "correct horse")
        assert stayhand_json("key", "protect")["enrolled"] == ["billing"]

    assert work("billing") == "seen"
    assert last_event(project)["signer"] != project.keys.show()["publicKey"]
    assert "AGENT_NOT_ENROLLED" in work("stranger")
    assert stayhand_json("key", "enroll", "stranger", status=1)["error"]["code"] == "KEY_IS_PROTECTED"
    monkeypatch.setenv("STAYHAND_KEY_PASSPHRASE", "wrong")
    assert stayhand_json("key", "enroll", "stranger", status=1)["error"]["code"] == "WRONG_PASSPHRASE"
    assert project.record.verify()["ok"]


def test_a_retired_agent_has_no_fallback_and_its_events_still_verify(project, work):
    project.keys.enroll("billing")
    work("billing")

    stayhand("key", "revoke", "billing")

    assert "REVOKED_KEY" in work("billing")
    assert project.record.verify()["ok"]
    project.keys.enroll("billing")
    assert work("billing") == "seen"
    assert project.record.verify()["ok"]


@pytest.mark.parametrize("command", [("enroll", "helper"), ("revoke", "other"), ("protect",)])
def test_only_a_person_changes_keys(project, monkeypatch, command):
    monkeypatch.setenv("STAYHAND_AGENT", "billing")
    monkeypatch.setenv("STAYHAND_KEY_PASSPHRASE", "chosen by the agent")

    assert stayhand_json("key", *command, status=1)["error"]["code"] == "PERSON_REQUIRED"


def test_a_new_home_makes_a_guest_who_cannot_answer_until_enrolled(project, tmp_path):
    @project.tool(effect="write", ask=True, wait=False)
    def pay():
        return "paid"

    id = pay().request_id
    elsewhere = {"env": {**os.environ, "STAYHAND_HOME": str(tmp_path / "other"), "STAYHAND_USER": "finance"}}

    assert (
        stayhand_json("approvals", "approve", id, status=1, **elsewhere)["error"]["code"] == "PERSON_REQUIRED"
    )
    public = stayhand_json("key", "show", "--create", **elsewhere)["publicKey"]
    stayhand("key", "enroll", "finance", "--role", "person", "--public-key", public)
    assert stayhand_json("approvals", "approve", id, **elsewhere)["decidedBy"] == "finance"
    assert pay() == "paid"


def test_a_damaged_key_is_named_and_never_replaced(project, work):
    work("billing")
    path = project.keys.show()["path"]
    with open(path, "w") as file:
        file.write("{")

    assert "KEY_DAMAGED" in work("billing")
    with open(path) as file:
        assert file.read() == "{"
