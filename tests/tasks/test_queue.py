"""Readiness, claims, sessions and parking."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from stayhand import StayhandError
from stayhand.record.actors import Actor
from tests.tasks.support import BOT, OTHER, add, head, on_sqlite, ready, refused, state_of, task_in


@pytest.fixture
def question(project):
    """Have a call ask a person, and return the request's id."""

    @project.tool(effect="write", ask=True, wait=False)
    def deploy(target: str) -> str:
        return target

    with project.run(agent="bot"):
        assert deploy("live").code == "PENDING"
    return project.approvals.list()[0]["id"]


def test_ready_is_by_priority_then_age_and_by_label(project):
    for state in ("DRAFT", "IN_PROGRESS", "BLOCKED", "IN_REVIEW", "DONE", "CANCELED"):
        task_in(project, state, labels=["bug"], priority=9)
    old, new, urgent = (
        add(project, labels=["bug"]),
        add(project),
        add(project, priority=1, labels=["bug", "ui"]),
    )
    assert ready(project) == [urgent, old, new]
    assert (ready(project, label="bug"), ready(project, limit=1)) == ([urgent, old], [urgent])
    project.tasks.edit(new, labels=["ui"], priority=2)
    assert ready(project, label="ui") == [new, urgent]
    assert project.tasks.claim(label="bug")["id"] == urgent
    assert ready(project, label="ui") == [new]


def test_list_filters_and_pages(project):
    top = add(project, labels=["a"])
    children = [add(project, parent=top) for _ in range(3)]
    project.tasks.claim(children[0], actor=BOT)
    for filters, expected in [
        ({"state": "in-progress"}, children[:1]),
        ({"agent": "bot"}, children[:1]),
        ({"label": "a"}, [top]),
        ({"parent": top, "limit": 2}, [children[2], children[1]]),
        ({"before": project.tasks.show(children[1])["seq"]}, [children[0], top]),
    ]:
        assert [task["id"] for task in project.tasks.list(**filters)] == expected
    with refused("BAD_INPUT", "IN_REVIEW"):
        project.tasks.list(state="open")


@pytest.mark.parametrize("by_id", [False, True])
def test_racing_claims_never_share_a_task(project, by_id):
    ids = [add(project) for _ in range(4)]

    def claim(number):
        try:
            return project.tasks.claim(ids[number % 4] if by_id else None, actor=Actor(f"bot{number % 3}"))[
                "id"
            ]
        except StayhandError as error:
            return error.code

    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(claim, range(24)))
    assert sorted(results) == sorted(ids + ["ALREADY_CLAIMED" if by_id else "QUEUE_EMPTY"] * 20)


@on_sqlite
def test_a_lease_keeps_others_off_until_it_runs_out(project, later):
    id = add(project)
    assert project.tasks.claim(lease_seconds=100, actor=BOT)["state"] == "IN_PROGRESS"
    with refused("ALREADY_CLAIMED", "bot"):
        project.tasks.done(id, "n", actor=OTHER)
    with refused("ALREADY_CLAIMED"):
        project.tasks.claim(id, renew=True, actor=OTHER)
    project.tasks.claim(id, renew=True, lease_seconds=1000, actor=BOT)
    later(500)
    assert ready(project) == []
    later(1001)
    assert project.tasks.claim(actor=OTHER)["claim"]["holder"] == "other"
    with refused("ALREADY_CLAIMED", "other"):
        project.tasks.done(id, "n", actor=BOT)
    assert project.tasks.done(id, "A person may")["claim"] is None


def test_only_work_that_can_start_is_claimed(project):
    for code, id in [
        ("ILLEGAL_TRANSITION", task_in(project, "DRAFT")),
        ("ILLEGAL_TRANSITION", task_in(project, "BLOCKED")),
        ("OPEN_BLOCKERS", add(project, after=[add(project)])),
        ("ALREADY_CLAIMED", task_in(project, "IN_PROGRESS", OTHER)),
    ]:
        with refused(code):
            project.tasks.claim(id, actor=BOT)


@pytest.mark.parametrize("answer", ["once", "deny"])
def test_an_answer_puts_a_parked_task_back_in_the_queue(project, question, answer):
    first, second = add(project), add(project)
    project.tasks.claim(actor=BOT)
    assert project.tasks.park_task(first, question, actor=BOT)["state"] == "BLOCKED"
    assert project.tasks.claim(actor=BOT)["id"] == second
    waiting = project.tasks.summary()["waiting"]
    assert ([each["tasks"] for each in waiting["requests"]], waiting["readyCount"]) == ([[first]], 0)
    project.approvals.answer(question, answer, note="Use staging")
    again = project.tasks.claim(actor=OTHER)
    assert again["id"] == first
    assert again["lastWord"] == f"{question} was {'denied' if answer == 'deny' else 'approved'}. Use staging"
    assert project.record.verify()["ok"]


def test_an_answer_that_came_first_still_requeues(project, question):
    ids = [task_in(project, "IN_PROGRESS", BOT, labels=["a"]) for _ in range(2)]
    project.approvals.approve(question)
    project.tasks.move(ids[0], "block", reason=f"Waiting for {question}.", actor=BOT)
    project.tasks.park_task(ids[1], question, actor=BOT)
    assert ready(project) == ready(project, label="a") == ids
    assert project.tasks.claim(actor=OTHER)["state"] == "IN_PROGRESS"
    with refused("NOT_FOUND"):
        project.tasks.park_task(ids[0], "req_none", actor=OTHER)


def test_whatever_is_ready_can_be_done(project, question):
    id = task_in(project, "IN_PROGRESS", BOT)
    project.approvals.approve(question)
    project.tasks.move(id, "block", reason=question, which="bot")
    assert project.tasks.done(ready(project)[0], "n", which="other")["workers"] == ["bot", "other"]


def test_a_hook_links_its_sessions_task_and_moves_nothing(project, question):
    mine, theirs = add(project), add(project)
    for id, session in ((mine, "one"), (theirs, "two")):
        project.tasks.claim(actor=BOT)
        assert project.tasks.bind("bot", session, project.root) == [id]
    before = head(project)
    assert project.tasks.bind("bot", "three", project.root) == []
    assert project.tasks.park("bot", "three", question, project.root) == []
    assert head(project) == before
    assert project.tasks.park("bot", "one", question, project.root) == [mine]
    assert project.tasks.park("bot", "two", question, project.root) == [theirs]
    project.tasks.move(mine, "block", reason="Needs a person", actor=BOT)
    project.approvals.approve(question)
    assert ready(project) == [mine]
    # The other went on working, so a later block is about something else.
    project.tasks.move(theirs, "block", reason="The disk is full", actor=BOT)
    assert (ready(project), state_of(project, theirs)) == ([mine], "BLOCKED")
