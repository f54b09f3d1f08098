"""`guard` gives the verdict, code and words of the move, and writes nothing."""

import os
from itertools import product
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stayhand import Project, StayhandError
from stayhand.record.actors import Actor
from stayhand.tasks import workspace
from stayhand.tasks.workflow import ACTIONS
from tests.tasks.support import BOT, ROUTES, WORDS, add, head, on_sqlite, refused, state_of, task_in


def agree(project, id, action, which, words):
    """Try the move both ways, and return the code, or the state reached."""
    before = head(project)
    verdict = project.tasks.guard(id, action, which=which, **words)
    assert head(project) == before
    try:
        moved = project.tasks.move(id, action, actor=Actor(which), **words)
    except StayhandError as error:
        assert (verdict["verdict"], verdict["code"], verdict["message"]) == (
            "REFUSED",
            error.code,
            error.message,
        )
        assert head(project) == before
        return error.code
    assert (verdict["verdict"], verdict["to"]) == ("ALLOWED", moved["state"])
    return moved["state"]


def share_a_key(project):
    project.keys.enroll("twin", public_key=project.keys.enroll("bot")["publicKey"])


def protect(project):
    project.keys.protect("a long passphrase")


# How the keys stand, who moves, and what a move that is otherwise legal then gets.
KEYS = {
    "the person": (None, None, None),
    "an agent that the person signs for": (None, "bot", None),
    "an enrolled agent": (lambda project: project.keys.enroll("bot"), "bot", None),
    "an agent that was active when the key was protected": (protect, "worker", None),
    "an agent with the person's name": (None, "owner", "WHO_IS_WHICH"),
    "a bad name": (None, "Bad Name", "AGENT_NAME_REFUSED"),
    "a protected key": (protect, None, "KEY_IS_PROTECTED"),
    "a new agent, and a protected key": (protect, "bot", "AGENT_NOT_ENROLLED"),
    "a retired agent": (lambda project: project.keys.revoke("bot"), "bot", "REVOKED_KEY"),
    "two agents with one key": (share_a_key, "bot", "AMBIGUOUS_MEMBERSHIP"),
}


@on_sqlite
@pytest.mark.parametrize(("arrange", "which", "code"), KEYS.values(), ids=KEYS)
def test_every_state_action_and_proof_under_each_key_condition(project, arrange, which, code):
    cases = list(product(ROUTES, (*ACTIONS, "fly"), ({}, dict.fromkeys(WORDS, " "), WORDS)))
    # No state has more than four moves, each of which may succeed with any of the three proofs.
    stock = {state: [task_in(project, state, Actor("worker")) for _ in range(8)] for state in ROUTES}
    if arrange:
        arrange(project)
    seen = set()
    with Project(project.root) as fresh:
        for state, action, words in cases:
            seen.add(outcome := agree(fresh, stock[state][-1], action, which, words))
            if outcome in ROUTES:
                stock[state].pop()
    if code == "WHO_IS_WHICH":
        assert seen == {code}
    else:
        reached = {code} if code else set(ROUTES) - {"DRAFT"}
        assert seen - {"SELF_APPROVAL"} == {"UNKNOWN_ACTION", "ILLEGAL_TRANSITION", "MISSING_PROOF", *reached}
    assert project.record.verify()["ok"]


PLACE = st.integers(0, 3)
AGENT = st.sampled_from([None, "bot", "other"])
STEP = st.one_of(
    st.tuples(st.just("move"), PLACE, st.integers(0, 3), AGENT),
    st.tuples(st.just("move"), PLACE, st.integers(0, 3), st.none()),
    st.tuples(st.sampled_from(["parent", "after", "claim"]), PLACE, PLACE, AGENT),
)


@settings(
    max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(STEP, min_size=15, max_size=30), st.integers(2, 4))
def test_they_agree_on_any_board_and_its_counts_stay_true(folder, steps, limit):
    project = Project.in_memory()
    ids = [add(project, review=place == 3, labels=[f"l{place % 2}"]) for place in range(4)]
    project.limits.set(max_pending=limit, enforce=True)
    for kind, place, other, which in steps:
        id = ids[place]
        if kind == "move":
            legal = project.tasks.show(id)["actions"] or ["start"]
            agree(project, id, legal[other % len(legal)], which, WORDS)
            continue
        try:
            if kind == "claim":
                project.tasks.claim(id, actor=Actor(which))
            else:
                project.tasks.edit(id, actor=Actor(which), **{kind: ids[other]})
        except StayhandError as error:
            assert error.exit_status == 1
    assert project.record.verify().get("error") is None


def test_it_leaves_no_event_run_or_key(project):
    id = add(project)
    verdict = project.tasks.guard(id, "start", which="newcomer")
    assert (verdict["to"], verdict["focus"]["which"], verdict["focus"]["runs"]) == (
        "IN_PROGRESS",
        "newcomer",
        [],
    )
    assert project.runs.list() == []
    assert [path.name for path in Path(os.environ["STAYHAND_HOME"]).rglob("*.json")] == ["person.json"]


@on_sqlite
def test_with_no_key_it_gives_the_moves_verdict_and_a_notice(project, tmp_path, monkeypatch):
    id = add(project)
    monkeypatch.setenv("STAYHAND_HOME", str(home := tmp_path / "new-machine"))
    monkeypatch.setenv("STAYHAND_USER", "newcomer")
    with Project(project.root) as there:
        verdict = there.tasks.guard(id, "start", which="bot")
        assert verdict["verdict"] == "ALLOWED"
        assert "newcomer" in verdict["notice"] and "first write" in verdict["notice"]
        assert there.tasks.guard(id, "approve")["code"] == "ILLEGAL_TRANSITION"
        assert not home.exists()
        assert agree(there, id, "start", "bot", {}) == "IN_PROGRESS"
        assert "notice" not in there.tasks.guard(id, "submit_review")


@on_sqlite
def test_a_guest_is_no_reviewer(project, tmp_path, monkeypatch):
    id = task_in(project, "IN_REVIEW", BOT, review=True)
    monkeypatch.setenv("STAYHAND_HOME", str(tmp_path / "another-home"))
    with Project(project.root) as there:
        assert agree(there, id, "approve", None, WORDS) == "REVIEW_REQUIRED"


@on_sqlite
def test_an_empty_project_stays_empty(project, folder):
    assert project.tasks.guard("tsk_none", "start")["code"] == "UNKNOWN_TASK"
    assert os.listdir(folder) == ["stayhand.toml"]


def test_a_workspace_is_searched_and_keys_are_judged_where_the_task_is(project, tmp_path):
    (tmp_path / "second").mkdir()
    with Project(tmp_path / "second") as second:
        both, here, there = [project, second], add(project), add(second)
        second.keys.revoke("bot")
        assert workspace.guard(both, here, "start", which="bot")["verdict"] == "ALLOWED"
        assert workspace.guard(both, there, "start", which="bot")["code"] == "REVOKED_KEY"
        verdict = workspace.guard(both, "tsk_none", "start")
        with refused("UNKNOWN_TASK", verdict["message"], project.root, second.root):
            workspace.holding(both, "tsk_none")
        assert [workspace.claim(both, None)["id"] for _ in both] == [here, there]
        assert state_of(second, there) == "IN_PROGRESS"
        assert [task["id"] for task in workspace.focus(both)["tasks"]] == [here, there]


def test_a_token_holder_acts_within_its_role(project):
    id = task_in(project, "IN_REVIEW", BOT, review=True)
    project.keys.start_serving()
    assert (
        project.tasks.guard(id, "approve", note="n", actor=Actor(who="vi", role="viewer"))["code"]
        == "ROLE_REQUIRED"
    )
    project.tasks.move(id, "approve", note="n", actor=Actor(who="ap", role="approver"))
    assert project.tasks.timeline(id)[-1]["who"] == "ap"
