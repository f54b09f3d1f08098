"""Tokens, links and sessions count only on a person's signature."""

import json

import pytest

from stayhand import Project
from stayhand.core.errors import StayhandError
from stayhand.record import tokens
from stayhand.record.actors import Actor
from stayhand.record.keys import Key
from tests.support import stayhand, stayhand_json, stored_bytes
from tests.web.support import sqlite_only


def code_of(action):
    with pytest.raises(StayhandError) as caught:
        action()
    return caught.value.code


def test_the_commands_create_list_and_revoke(project):
    made = stayhand_json("token", "create", "dana", "--role", "Viewer", "--days", 30)
    secret = stayhand("token", "create", "billing", "--agent").stdout.strip()
    assert project.tokens.holder(made["token"]).actor == Actor(None, "dana", role="viewer")
    assert project.tokens.holder(secret).actor == Actor("billing", "owner")
    assert stayhand_json("token", "revoke", "dana")["state"] == "revoked"
    assert [(each["name"], each["state"]) for each in stayhand_json("token", "list")] == [
        ("billing", "active"),
        ("dana", "revoked"),
    ]
    assert project.tokens.holder(made["token"]) is None
    kept = stored_bytes(project.root) + "".join(project.record.export()).encode()
    assert secret.rpartition("_")[2].encode() not in kept


@sqlite_only
def test_the_command_line_makes_a_link_for_a_running_server(server, nobody):
    assert nobody.get(stayhand("token", "link", "--url", f"{server.url}/").stdout.strip()).status_code == 303


def test_bad_requests_for_a_token_are_refused(project):
    create = project.tokens.create
    for _ in range(2):
        create("twice")
    for code, action in (
        ("AGENT_NAME_REFUSED", lambda: create("Dana Lee")),
        ("BAD_INPUT", lambda: create("a", agent=True, role="admin")),
        ("BAD_INPUT", lambda: create("a", role="root")),
        ("BAD_INPUT", lambda: create("a", days=0)),
        ("NAME_TAKEN", lambda: create("owner", agent=True)),
        ("PERSON_REQUIRED", lambda: create("a", actor=Actor("billing"))),
        ("PERSON_REQUIRED", lambda: project.tokens.link(actor=Actor("billing"))),
        ("PERSON_REQUIRED", lambda: project.tokens.list(actor=Actor("billing"))),
        ("NOT_FOUND", lambda: project.tokens.revoke("nobody")),
        ("BAD_INPUT", lambda: project.tokens.revoke("twice")),
    ):
        assert code_of(action) == code


def test_writing_to_the_database_mints_and_promotes_nothing(project):
    made = project.tokens.create("vic", role="viewer")
    forged = f"tok_{'0' * 12}_{'0' * 64}"
    with project.store.write() as tx:
        terms = {
            "name": "eve",
            "role": "admin",
            "who": "eve",
            "hash": tokens._hash(tx, forged),
            "endsAt": None,
        }
        by_an_agent = project.ledger.append(tx, Actor("billing"), "token.created", forged[:16], terms)
        tx.run("INSERT INTO tokens VALUES (?, ?, 'token', ?)", (tx.project, forged[:16], by_an_agent))
        sql = "UPDATE events SET body = replace(body, 'viewer', 'admin') WHERE project = ? AND about = ?"
        tx.run(sql, (tx.project, made["id"]))
    assert project.tokens.holder(forged) is project.tokens.holder(made["token"]) is None
    assert project.tokens.list() == []


def test_a_token_is_good_in_its_own_project_only(project, tmp_path):
    with Project(tmp_path) as other:
        assert project.tokens.holder(other.tokens.create("dana")["token"]) is None


def test_retiring_a_member_ends_their_tokens(project):
    project.keys.enroll("dana", role="person", public_key=Key.make("dana").public)
    secret = project.tokens.create("dana")["token"]
    project.keys.revoke("dana")
    assert project.tokens.holder(secret) is None
    assert code_of(lambda: project.tokens.create("dana")) == "REVOKED_KEY"


def test_a_session_serves_every_server_and_ends_with_its_token(project):
    project.keys.start_serving()
    made = project.tokens.create("dana")
    session = project.tokens.sign_in(made["token"], "token")
    with Project(project.root) as other:
        assert other.tokens.holder(session.cookie, "session", session.proof).name == "dana"
        project.tokens.revoke(made["id"])
        assert other.tokens.holder(session.cookie, "session") is None


def test_a_lost_laptops_session_can_be_ended(project):
    project.keys.start_serving()
    unused, session = project.tokens.link(), project.tokens.sign_in(project.tokens.link(), "link")
    danas = project.tokens.sign_in(project.tokens.create("dana")["token"], "token")
    assert stayhand_json("token", "sign-out", "owner") == {"ended": 2}
    assert project.tokens.holder(session.cookie, "session") is project.tokens.holder(unused, "link") is None
    assert project.tokens.holder(danas.cookie, "session")


@sqlite_only
def test_a_link_expires(project, monkeypatch):
    code = project.tokens.link()
    assert project.tokens.holder(code) is None and project.tokens.holder(code, "link")
    ends_at = json.loads(list(project.record.export())[-1])["data"]["endsAt"]
    monkeypatch.setattr("stayhand.store.sqlite.now_ms", lambda: ends_at)
    assert project.tokens.holder(code, "link") is None
