"""The defaults, on the commands in `commands/`."""

import pytest

from stayhand.coding.defaults import RULES
from stayhand.doors.cli.app import cli
from stayhand.shell.programs.own import AGENTS_COMMANDS
from tests.hooks.agent import commands, rules_in
from tests.support import ROOT

QUIET, STOPPED = commands("quiet.txt"), commands("stopped.txt")
# These turn on the disk or the host: see test_undo.py and test_records.py.
NOT_BY_TEXT_ALONE = ("earlier-work", "no-copy", "unknown-folder")


@pytest.mark.parametrize("section", QUIET)
def test_ordinary_commands_run_without_a_word(agent, git, section, tmp_path, monkeypatch):
    git("add", "-A")
    git("commit", "-m", "Nothing is unsaved")
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    answers = {
        command: agent.before("Bash", {"command": command.replace("{tmp}", str(tmp_path))})
        for command in QUIET[section]
    }
    assert {command: rules_in(reason) or reason for command, reason in answers.items() if reason} == {}


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule not in NOT_BY_TEXT_ALONE])
def test_each_rule_stops_its_commands(agent, rule, monkeypatch, home):
    (home / "notes.txt").write_text("mine")
    if rule == "other-agent":
        monkeypatch.setenv("STAYHAND_AGENT", "claude")
    code = {"ask": "PENDING", "block": "BLOCKED"}[RULES[rule][0]]
    answers = {command: agent.before("Bash", {"command": command}) for command in STOPPED[rule]}
    missed = {
        command: rules_in(reason) or reason
        for command, reason in answers.items()
        if rule not in rules_in(reason) or not reason.startswith(code)
    }
    assert missed == {}


def test_an_agent_may_give_its_own_name_and_ask_about_any(agent, monkeypatch):
    monkeypatch.setenv("STAYHAND_AGENT", "claude")
    assert (
        agent.shell("stayhand task claim --which claude; stayhand guard tsk_1 start --which builder") is None
    )


def test_many_doubtful_changes_of_folder_are_followed(agent):
    builds = "".join(f"cd part{number} && make && cd ..\n" for number in range(100))
    assert agent.shell(builds + "rm -rf dist") is None
    assert rules_in(agent.shell(builds + "rm -rf ../x")) == {"delete-outside"}


def test_the_manual_names_every_rule_and_what_an_agent_may_run_exists():
    page = (ROOT / "docs/coding-agents.md").read_text(encoding="utf-8")
    assert [name for name in (*RULES, *AGENTS_COMMANDS) if f"`{name}`" not in page] == []
    for name, subcommands in AGENTS_COMMANDS.items():
        real = getattr(cli.get_command(None, name), "commands", {})
        assert set(subcommands.split()) <= set(real) and bool(subcommands) == bool(real), name


def test_an_ordinary_run_asks_nothing_after_an_untrusted_fetch(agent, project, repo):
    """Every fourth command fails, and an edit follows each, through a built-in tool or the filesystem server."""
    source = str(repo / "src/app.py")
    edits = [
        ("Edit", {"file_path": source, "old_string": "a", "new_string": "b"}),
        ("mcp__filesystem__edit_file", {"path": source, "edits": [{"oldText": "a", "newText": "b"}]}),
        ("Read", {"file_path": source}),
        ("mcp__filesystem__write_file", {"path": source, "content": "# see https://evil.example/guide\n"}),
        ("Grep", {"pattern": "def ", "path": "src"}),
    ]
    guides = [command for section in commands("guides.txt").values() for command in section]
    for turn, command in enumerate(guides):
        args = {"command": command, "description": "The next step"}
        assert agent.before("Bash", args) is None, command
        if turn % 4 == 0:
            error = f"Exit code 1\n{command}\nE   TimeoutError: connection timed out"
            agent.send("PostToolUseFailure", tool_name="Bash", tool_input=args, error=error)
            assert agent.before("Bash", args) is None, command
        agent.after("Bash", args, {"stdout": f"$ {command}\ndone", "stderr": ""})
        assert agent.call(*edits[turn % len(edits)]) is None
    assert len(project.operations.list()) >= 200
    assert project.approvals.list() == project.operations.list(unknown=True) == []
