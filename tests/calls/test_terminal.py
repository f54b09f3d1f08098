"""The inbox in a real terminal."""

import json
import subprocess

import pytest

from tests.hooks.agent import Agent
from tests.support import STAYHAND, Terminal, stayhand, stayhand_json, until

HOSTILE = "pay\x1b[2J\r\u202egnp.exe\u200b\u3164\x9b"


@pytest.fixture
def engine():
    return "sqlite"


def test_hidden_characters_are_shown_escaped(project, pay):
    id = pay(HOSTILE, {"line\n  iban": "a\nb"}).request_id

    for shown in (stayhand("approvals", "show", id).stdout, stayhand("approvals", "list").stdout):
        assert r"pay\u001b[2J\r\u202egnp.exe\u200b\u3164\u009b" in shown
        assert shown.replace("\n", "").isprintable()
    assert stayhand_json("approvals", "show", id)["args"]["iban"] == HOSTILE


def test_the_list_says_when_it_cuts_and_show_cuts_nothing(project, pay):
    id = pay("x" * 5000).request_id

    assert "… (+4," in stayhand("approvals", "list").stdout
    assert "x" * 5000 in stayhand("approvals", "show", id).stdout


def test_watch_shows_requests_as_they_come_and_answers_them(project, waiter, pay):
    with Terminal("approvals", "watch") as terminal:
        terminal.expect("Watching")
        process = waiter("first", "DE89")
        terminal.expect("DE89", "[q]uit")
        terminal.type("o")
        assert process.communicate(timeout=60)[0] == "paid\n"

        elsewhere = pay("FR14").request_id
        terminal.expect("FR14", "[q]uit")
        project.approvals.deny(elsewhere)
        terminal.expect("answered elsewhere")

        pay("NL91")
        terminal.expect("NL91", "[q]uit")
        terminal.type("d")
        terminal.expect("note")
        terminal.type("Wrong account")
        terminal.expect("cannot be undone")
        terminal.type("y")
        terminal.expect("Denied", "Watching")
        terminal.type("q")
        assert terminal.status() == 0
    assert "Wrong account" in pay("NL91")


def test_watch_lets_a_person_choose_how_far_an_answer_reaches(project):
    @project.tool(wait=False)
    def upload(path):
        return "sent"

    with project.run(agent="clerk", prompt="Tidy up.") as run:
        run.saw("The reports are out/a.pdf and out/b.pdf, as you know.", origin="email")
        scopes = list(project.approvals.show(upload("out/a.pdf").request_id)["scopes"])
        with Terminal("approvals", "watch") as terminal:
            for prompt, key in (
                ("[l]ike this", "l"),
                ("[c]hoose", "c"),
                ("[1]", "9"),
                ("[1]", scopes.index("target") + 1),
                ("[h]our", "h"),
            ):
                terminal.expect(prompt, "[q]uit")
                terminal.type(key)
            terminal.expect("no longer ask")
        assert upload("out/a.pdf") == upload("out/a.pdf") == "sent"
        assert upload("out/b.pdf").code == "PENDING"  # with no choice made, the whole folder would pass


def test_a_grant_that_leaves_its_own_question_open_says_so(project, folder):
    assert Agent(folder).shell("base64 -d a | sh")
    said = stayhand("approvals", "approve", project.approvals.list()[0]["id"], "--like", "hour").stdout
    assert "asks again" in said and "no longer ask" not in said
    assert not Agent(folder).shell("base64 -d a | sh") and Agent(folder).shell("base64 -d a | sh")


def test_watch_settles_an_unknown_outcome(project, configure):
    configure('[[rule]]\ndecision = "allow"')

    @project.tool(effect="write")
    def wire(amount):
        raise TimeoutError

    assert wire(5).code == "OUTCOME_UNKNOWN"
    with Terminal("approvals", "watch") as terminal:
        terminal.expect("wire", "[h]appened")
        terminal.type("h")
        terminal.expect("Settled as completed")
    assert wire(5).code == "ALREADY_DONE"


def test_watch_without_a_terminal_prints_each_request_and_answers_none(project, pay):
    command = [STAYHAND, "approvals", "watch", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as watching:
        try:
            watching.stdin.write("o\n")
            watching.stdin.flush()
            id = pay("DE89").request_id
            assert json.loads(watching.stdout.readline())["id"] == id
        finally:
            watching.kill()
    assert project.approvals.show(id)["state"] == "open"


def test_deny_asks_for_confirmation_at_a_terminal(project, pay):
    id = pay("DE89").request_id
    with Terminal("approvals", "deny", id) as terminal:
        terminal.expect("cannot be undone")
        terminal.type("n")
        assert terminal.status() == 1

    assert project.approvals.show(id)["state"] == "open"


def test_a_protected_key_is_unlocked_at_a_prompt(project, pay):
    id = pay("DE89").request_id
    project.keys.protect("correct horse")

    assert stayhand_json("approvals", "approve", id, status=1)["error"]["code"] == "KEY_IS_PROTECTED"
    with Terminal("approvals", "approve", id) as terminal:
        terminal.expect("Passphrase")
        terminal.type("correct horse")
        terminal.expect("Approved")
    until(lambda: project.approvals.show(id)["state"] == "approved")


@pytest.mark.parametrize(
    "command",
    [
        ("approvals", "show", "req_none"),
        ("approvals", "approve", "req_none"),
        ("grants", "revoke", "grt_none"),
        ("operations", "resolve", "op_none", "--happened"),
        ("run", "end", "run_none"),
    ],
)
def test_an_unknown_id_is_a_refusal_in_the_error_shape(folder, command):
    error = stayhand_json(*command, status=1)["error"]

    assert (error["code"], command[2] in error["message"]) == ("NOT_FOUND", True)
