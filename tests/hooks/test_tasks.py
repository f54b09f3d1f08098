"""Stopping with an unproven task, and parking one that waits for a person."""

import re
import shlex

import pytest

from stayhand.doors.hooks.session import MAX_REMINDERS
from tests.hooks.agent import HOSTS, Agent
from tests.support import stayhand, stayhand_json


@pytest.fixture
def committed(repo, git):
    git("add", "stayhand.toml")
    git("commit", "-m", "Start")
    return repo


def claim(agent, project):
    assert agent.before(agent.shell_tool, {"command": "stayhand task claim"}) is None
    task = project.tasks.claim(actor=project.actor(agent.host))
    assert agent.after(agent.shell_tool, {"command": "stayhand task claim"}, task["id"]) is None
    return task["id"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_stop_is_held_once_for_an_unproven_task(committed, project, host):
    project.tasks.add("Make the file", proof="test -f made")
    agent = Agent(committed, host)
    task = claim(agent, project)
    agent.real = True
    reason = agent.stop()
    assert task in reason and "proof" in reason
    agent.real = False
    assert agent.prompt(reason) is None  # as Cursor and Gemini CLI hand it back
    assert agent.stop(held=True) is None
    assert Agent(committed, host, "another session").stop() is None


def test_reminders_end_even_if_the_host_never_says_that_it_was_held(committed, project):
    for title in ("First", "Second"):
        project.tasks.add(title, proof="test -f made")
    agent = Agent(committed)
    first = claim(agent, project)
    assert [bool(agent.stop()) for _ in range(MAX_REMINDERS + 1)] == [True] * MAX_REMINDERS + [False]
    agent.prompt("Go on.")
    assert first in agent.stop()

    (committed / "made").touch()
    project.tasks.done(first, "Made it", actor=project.actor("claude"))
    assert agent.stop() is None
    (committed / "made").unlink()
    second = claim(agent, project)
    assert second in agent.stop(held=True)


def test_an_aborted_turn_is_not_held(committed, project):
    project.tasks.add("Make the file", proof="test -f made")
    agent = Agent(committed, "cursor")
    claim(agent, project)
    assert agent.send("stop", status="aborted", loop_count=0) is None


def test_one_question_does_not_waste_the_night(committed, project, monkeypatch):
    first, second = (project.tasks.add(title)["id"] for title in ("First", "Second"))
    agent = Agent(committed)
    assert "park" not in agent.shell("git push -f origin other")
    assert claim(agent, project) == first
    reason = agent.shell("git push -f")
    park = re.search(r"`(stayhand task park [^`]+)`", reason)[1]
    assert agent.before("Bash", {"command": park}) is None
    stayhand(*shlex.split(park)[1:], "--which", "claude")
    assert claim(agent, project) == second

    project.approvals.approve(re.search(r"req_\w+", park)[0])
    assert [task["id"] for task in stayhand_json("task", "ready")] == [first]
    assert Agent(committed, session="the next morning").shell("git push -f") is None


def test_a_stop_while_a_question_waits_is_told_to_park(committed, project):
    project.tasks.add("Publish it", proof="test -f made")
    agent = Agent(committed)
    task = claim(agent, project)
    reason = agent.stop()
    assert reason.count("no passing proof") == 1 and f"`stayhand task move {task} block" in reason
    request = re.search(r"req_\w+", agent.shell("git push -f"))[0]
    reason = agent.stop()
    assert f"`stayhand task park {task} --request {request}`" in reason and "aside on a branch" in reason
