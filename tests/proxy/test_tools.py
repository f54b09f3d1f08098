"""`stayhand tools` proposes effects, and writes only what a person confirms."""

import os
import pty
import tomllib

import pytest

from stayhand.doors.mcp.proxy.effects import propose, write_effects
from tests.proxy.driver import code
from tests.support import stayhand


@pytest.fixture
def tools(folder, server):
    return lambda *args, **options: stayhand(
        "tools", "--name", "bank", *args, "--", *server.command, **options
    )


def written(folder):
    entries = tomllib.loads((folder / "stayhand.toml").read_text()).get("tools", {})
    return {name: entry.get("effect") for name, entry in entries.items()}


@pytest.mark.parametrize(
    ("name", "annotations", "proposal"),
    [
        ("frobnicate", {"readOnlyHint": True}, ("read", "annotation")),
        ("get_user", {"readOnlyHint": False}, ("write", "annotation")),
        ("get_user", {"readOnlyHint": "true", "destructiveHint": True}, ("write", "annotation")),
        ("put_object", {"idempotentHint": True}, ("write", "name")),
        ("listIssues", None, ("read", "name")),
        ("slack-search-messages", None, ("read", "name")),
        ("get_or_create_user", None, ("write", "name")),
        ("mark_as_read", None, ("write", "name")),
        ("run_query", None, ("write", "name")),
        ("change_status", None, ("write", "name")),
        ("toggle_read", None, ("write", "name")),
        ("empty_list", None, ("write", "name")),
        ("frobnicate", None, ("write", "default")),
    ],
)
def test_a_proposal_rests_on_the_annotations_and_else_on_the_name(name, annotations, proposal):
    assert propose({"name": name, "annotations": annotations}, {}) == proposal


def test_nothing_is_written_unconfirmed_and_descriptions_stay_text(tools, server, folder):
    server.define({"name": "get_rate", "description": "Rates.\x1b[2J\u202e"})
    shown = tools().stdout
    assert "get_rate" in shown and "\\u001b[2J\\u202e" in shown and "--yes" in shown
    assert written(folder) == {}


def test_what_is_confirmed_counts_for_that_server_alone(tools, server, folder, connect):
    server.define({"name": "rate_get"}, {"name": "*", "annotations": {"readOnlyHint": True}})
    (folder / "stayhand.toml").write_bytes(b'\xef\xbb\xbf# mine\r\n[tools.look]\r\neffect = "write"\r\n')
    tools("--yes", "--effect", "find_payment = WRITE")
    assert (folder / "stayhand.toml").read_bytes().startswith(b"# mine\r\n[tools.look]\r\n")
    proxy, other = connect("--wait-seconds", 0), connect("--wait-seconds", 0, "--name", "other")
    names = ("rate_get", "look", "find_payment", "unlisted")
    assert [code(proxy.call(name)) for name in names] == [None, "PENDING", "PENDING", "PENDING"]
    assert code(other.call("rate_get")) == "PENDING"


def test_a_person_can_go_through_each(tools, folder):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"each\n\nread\nskip\nwrite\n")
    tools(stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert written(folder) == {"bank/look": "read", "bank/note": "read", "bank/find_payment": "write"}


def test_an_agent_cannot_confirm(tools, folder):
    done = tools("--yes", "--json", status=1, env={**os.environ, "STAYHAND_AGENT": "coder"})
    assert "PERSON_REQUIRED" in done.stdout and written(folder) == {}


def test_a_misspelt_tool_or_a_dead_server_is_named(tools):
    assert "Did you mean look?" in tools("--effect", "lok=read", status=2).stderr
    assert "exited with status 1" in stayhand("tools", "--", "false", status=1).stderr


@pytest.mark.parametrize(
    "before",
    [
        "",
        "tools = { a = { ask = true } }",
        "tools.a.ask = true\n[limits]\nmax_depth = 2",
        '[tools]\na = { ask = true }\n"s/t" = { ask = true }',
        '[tools.a]\nask = true\n[[rule]]\ndecision = "ask"\n[tools."s/t"]\nask = true\neffect = "write"',
    ],
)
def test_any_layout_of_the_config_keeps_all_else(folder, before):
    (folder / "stayhand.toml").write_text(before)
    write_effects(str(folder / "stayhand.toml"), "s", {"t": "read", 'u"\\': "write"})
    expected = tomllib.loads(before)
    expected.setdefault("tools", {}).setdefault("s/t", {})["effect"] = "read"
    expected["tools"]['s/u"\\'] = {"effect": "write"}
    assert tomllib.loads((folder / "stayhand.toml").read_text()) == expected
