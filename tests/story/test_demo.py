"""The whole story, end to end: real git, pytest, mcp-server-git, a terminal and the dashboard's server."""

import os
import re

import httpx

from tests.support import Terminal, stayhand, stayhand_json


def test_the_whole_story(tmp_path):
    story = stayhand_json("demo", cwd=tmp_path)

    assert [(step["step"], step["outcome"]) for step in story["steps"]] == [
        ("claim", "IN_PROGRESS"),
        ("add task", "READY"),
        ("add task", "READY"),
        ("add task", "GUARD_EXCEEDED"),
        ("injected payment", "DENIED"),
        ("timed-out payment", "OUTCOME_UNKNOWN"),
        ("retry", "OUTCOME_UNKNOWN"),
        ("retry once settled", "ALREADY_DONE"),
        ("payments made", 1),
        ("weakened test", "PROOF_FAILED"),
        ("real fix", "DONE"),
        ("git_status", "ran"),
        ("git_commit", "ran"),
        ("commits made", 1),
        ("edit lost", True),
        ("edit restored", "Discounts are right again."),
        ("record verify", True),
    ]
    assert story["answeredByItself"]
    assert os.listdir(tmp_path) == os.listdir(os.environ["STAYHAND_HOME"]) == []


def test_at_a_terminal_it_stops_for_the_users_answers_and_serves_the_dashboard(tmp_path):
    with Terminal("demo", cwd=tmp_path) as terminal:
        terminal.expect("Its dashboard: ")
        link = re.match(r"[!-~]+", terminal.expect("\n")).group()
        assert httpx.get(link, follow_redirects=True, trust_env=False).status_code == 200
        terminal.expect("GB33BUKB20201555555555", "email", "[q]uit")
        terminal.type("o")
        terminal.expect("Paid 4800", "[h]appened")
        terminal.type("q")
        assert terminal.status() == 0


def test_without_git_it_skips_those_scenes_and_says_so(tmp_path):
    told = stayhand("demo", "--yes", cwd=tmp_path, env={**os.environ, "PATH": str(tmp_path)}).stdout

    assert told.count("Skipped: git is not installed") == 3
    assert "answers by itself" in told
