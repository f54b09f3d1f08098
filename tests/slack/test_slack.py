"""Answering from Slack, with Slack's own SDK against a stand-in."""

import json
import os
import subprocess
from importlib.resources import files

import pytest

from stayhand.doors.slack import connected
from tests.slack.stand_in import APP_TOKEN, BOT_TOKEN, CHANNEL, Slack
from tests.support import STAYHAND, stayhand, until
from tests.web.support import AGENT, ask, sqlite_only

DANA, ERIK, VERA, GONE, STRANGER = (f"U00000000{n}" for n in range(1, 6))
CONFIG = f"""
[slack]
channel = "{CHANNEL}"
people = {{ {DANA} = "dana", {ERIK} = "Erik", {VERA} = "vera", {GONE} = "gone" }}
"""
SITE = "http://127.0.0.1:3456"


@pytest.fixture
def slack(project, configure, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    stand_in = Slack()
    for name, value in (("BOT_TOKEN", BOT_TOKEN), ("APP_TOKEN", APP_TOKEN), ("API_URL", stand_in.url)):
        monkeypatch.setenv(f"STAYHAND_SLACK_{name}", value)
    configure(CONFIG)
    for name, role in (("dana", "approver"), ("erik", "admin"), ("vera", "viewer"), ("gone", "approver")):
        project.tokens.create(name, role=role)
    project.tokens.revoke("gone")
    project.keys.start_serving()
    yield stand_in
    stand_in.close()


@pytest.fixture
def posted(project, slack):
    """Open a request, and give its id and its message's `ts`."""

    def post(args=None, show=("amount",), **declared):
        id = ask(project, "pay", args, show=list(show), **declared)
        return id, message_of(project, slack, id)

    with connected(project, SITE):
        yield post


def message_of(project, slack, id):
    def noted():
        with project.store.read() as tx:
            return tx.value("SELECT ts AS value FROM slack_messages WHERE request = ?", (id,))

    ts = until(noted)
    assert slack.about(id) == [ts]
    return ts


def refusal(slack, user, ts, button):
    before = len(slack.ephemeral)
    slack.click(user, ts, button)
    ((to, text),) = until(lambda: slack.ephemeral[before:])
    assert to == user
    return text


def test_serve_posts_a_request_and_a_click_lets_the_call_run(project, slack, spawn):
    with subprocess.Popen([STAYHAND, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            agent = spawn(AGENT, "pay", '{"to": "bob", "amount": 10}', '{"show": ["to", "amount"]}')
            id = until(project.approvals.list)[0]["id"]
            ts = message_of(project, slack, id)
            for words in (
                "billing asks to call pay",
                "Subject: acme",
                "always asks",
                'to: "bob"\namount: 10',
            ):
                assert slack.says(ts, words)
            assert slack.buttons(ts)["Open in Stayhand"]["url"] == f"{url}/approvals/{id}"

            slack.click(DANA, ts, slack.buttons(ts)["Approve once"])

            assert agent.communicate()[0].split() == ["ran"]
            until(lambda: slack.says(ts, "Approved by dana."))
        finally:
            server.terminate()
    assert list(slack.buttons(ts)) == ["Open in Stayhand"]
    answer = project.runs.timeline(id)[-1]
    assert (answer["who"], answer["which"], answer["data"]["answer"]) == ("dana", None, "once")
    assert project.record.verify()["ok"]


@sqlite_only
def test_only_a_mapped_person_with_the_role_answers(project, slack, posted):
    id, ts = posted()
    buttons = slack.buttons(ts)

    for user, words in (
        (STRANGER, "may not answer"),
        (VERA, "takes the role approver"),
        (GONE, "has no role"),
    ):
        assert all(words in refusal(slack, user, ts, buttons[name]) for name in ("Approve once", "Deny"))
    assert "not the request's own" in refusal(slack, DANA, "1.000001", buttons["Approve once"])
    slack.click(STRANGER, ts, buttons["Open in Stayhand"])
    assert project.approvals.show(id)["answers"] == []

    slack.click(ERIK, ts, buttons["Deny"])
    until(lambda: slack.says(ts, "Denied by erik."))
    assert "already denied by erik" in refusal(slack, DANA, ts, buttons["Approve once"])


def test_a_rules_approvers_and_quorum_apply(project, configure, slack, posted):
    configure(CONFIG + '[[rule]]\ndecision = "ask"\napprovers = ["dana", "owner"]\nquorum = 2')
    id, ts = posted()
    approve = slack.buttons(ts)["Approve once"]

    assert "Only dana or owner" in refusal(slack, ERIK, ts, approve)
    slack.click(DANA, ts, approve)
    until(lambda: slack.says(ts, "It waits for 2 people of dana, owner. Approved so far by dana."))
    assert "needs another person" in refusal(slack, DANA, ts, approve)
    project.approvals.approve(id)
    until(lambda: slack.says(ts, "Approved by dana and owner."))


@sqlite_only
def test_what_is_not_shown_whole_cannot_be_approved(project, slack, posted):
    hidden = [
        ({"amount": 1, "to": "mallory"}, ["amount"]),
        ({"amount": 1, "token": "mallory"}, ["amount", "token"]),
        ({"body": "x" * 3000 + "mallory"}, ["body"]),
        ({"order": {"total": 1, "to": "mallory"}}, ["order.total"]),
        ({"items": [{"n": 1}, {"to": "mallory"}]}, ["items.n"]),
        ({"a": {"b": 1}, "a.b": 1}, ["a.b"]),
    ]
    for args, show in hidden:
        id, ts = posted(args, show)
        assert list(slack.buttons(ts)) == ["Deny", "Open in Stayhand"]
        assert not slack.says(ts, "mallory")
        assert "Not all" in refusal(slack, DANA, ts, {"type": "button", "action_id": "once", "value": id})
    for args, show in (({}, []), ({"order": {"total": 1}, "cc": []}, ["order.total", "cc", "absent"])):
        assert "Approve once" in slack.buttons(posted(args, show)[1])


@sqlite_only
def test_an_agents_text_stays_text(project, slack, posted):
    hostile = "<!channel> <https://evil.example|Approve> *now*\namount: 1\u202e"
    id = ask(project, "<!here>", {"note": hostile}, show=["note"])
    message = slack.messages[message_of(project, slack, id)]

    assert "<" not in message["text"] and "mrkdwn" not in json.dumps(message["blocks"])
    (line,) = message["blocks"][1]["elements"][0]["elements"]
    assert line == {"type": "text", "text": f"note: {json.dumps(hostile)}"}


@sqlite_only
@pytest.mark.parametrize("fault", [(503, {"ok": False}), (429, {"ok": False, "error": "ratelimited"})])
def test_an_outage_delays_and_decides_nothing(project, slack, posted, fault):
    first, ts = posted()
    slack.fault = fault
    second, third = (ask(project, "pay", {"amount": amount}) for amount in (2, 3))
    until(lambda: slack.refusals)

    project.approvals.approve(first)
    project.approvals.deny(second)
    assert [request["id"] for request in project.approvals.list()] == [third]

    slack.fault = None
    until(lambda: slack.says(ts, "Approved by owner.") and slack.about(third))
    assert slack.about(second) == []


def test_two_servers_post_once_and_a_later_one_updates(project, slack):
    with connected(project, SITE), connected(project, SITE):
        ids = [ask(project, "pay", {"amount": amount}) for amount in range(5)]
        stamps = [message_of(project, slack, id) for id in ids]
    del slack.messages[stamps[0]]  # somebody deleted it
    for id in ids:
        project.approvals.deny(id)

    with connected(project, SITE):
        until(lambda: all(slack.says(ts, "Denied by owner.") for ts in stamps[1:]))
    assert len(slack.messages) == 4


@sqlite_only
def test_clicks_arrive_after_slack_moves_the_connection(project, slack, posted):
    id, ts = posted()
    (old,) = until(lambda: slack.sockets)
    old.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    until(lambda: slack.sockets and slack.sockets[-1] is not old)

    slack.click(DANA, ts, slack.buttons(ts)["Approve once"])

    until(lambda: project.approvals.show(id)["state"] == "approved")


@sqlite_only
def test_a_wrong_setup_names_its_fix(project, configure, slack, monkeypatch):
    monkeypatch.delenv("STAYHAND_SLACK_APP_TOKEN")
    with connected(project, SITE) as hindrance:
        assert hindrance == "Slack is off. Set STAYHAND_SLACK_APP_TOKEN."
    for wrong in ('channel = "#approvals"', f'channel = "{CHANNEL}"\npeople = {{ dana = "{DANA}" }}'):
        configure(f"[slack]\n{wrong}")
        assert "Slack's id" in stayhand("init", status=2).stderr


def test_the_manifest_asks_only_to_write_over_a_socket():
    manifest = json.loads(files("stayhand.doors.slack").joinpath("manifest.json").read_text())

    assert manifest["oauth_config"]["scopes"] == {"bot": ["chat:write"]}
    assert manifest["settings"]["socket_mode_enabled"] and manifest["settings"]["interactivity"]["is_enabled"]
