import pytest

from stayhand.record.actors import Actor
from tests.tasks.support import (
    BOT,
    OTHER,
    ROUTES,
    WORDS,
    add,
    head,
    ready,
    refused,
    state_of,
    task_in,
    the_request,
)

# Written out again, so that a slip in the product's own table is caught.
LEGAL = {
    ("DRAFT", "submit"): ("READY", None),
    ("DRAFT", "cancel"): ("CANCELED", "reason"),
    ("READY", "start"): ("IN_PROGRESS", None),
    ("READY", "cancel"): ("CANCELED", "reason"),
    ("IN_PROGRESS", "block"): ("BLOCKED", "reason"),
    ("IN_PROGRESS", "submit_review"): ("IN_REVIEW", None),
    ("IN_PROGRESS", "complete"): ("DONE", "note"),
    ("IN_PROGRESS", "cancel"): ("CANCELED", "reason"),
    ("BLOCKED", "unblock"): ("IN_PROGRESS", None),
    ("IN_REVIEW", "approve"): ("DONE", "note"),
    ("IN_REVIEW", "request_changes"): ("IN_PROGRESS", "feedback"),
    ("DONE", "reopen"): ("IN_PROGRESS", "reason"),
}


def test_the_table_and_nothing_else(project):
    for state in ROUTES:
        id, legal = task_in(project, state), [action for start, action in LEGAL if start == state]
        for action in {action for _, action in LEGAL} - set(legal):
            with refused("ILLEGAL_TRANSITION", state, *legal):
                project.tasks.move(id, action, **WORDS)
        assert state_of(project, id) == state
    for (state, action), (to, needs) in LEGAL.items():
        id = task_in(project, state)
        for blank in (None, "", " \n\t", "\u200b\u3164") if needs else ():
            with refused("MISSING_PROOF", needs):
                project.tasks.move(id, action, **{**WORDS, needs: blank})
        assert project.tasks.move(id, action, **({needs: "text"} if needs else {}))["state"] == to
    assert project.record.verify()["ok"]


def test_refusals_come_in_order_and_write_nothing(project):
    id, twin = add(project), Actor("owner")
    before = head(project)
    for code, mention, arguments, actor in [
        ("UNKNOWN_TASK", project.root, ("tsk_none", "fly"), twin),
        ("WHO_IS_WHICH", "owner", (id, "fly"), twin),
        ("UNKNOWN_ACTION", "request_changes", (id, "fly"), BOT),
        ("UNKNOWN_ACTION", "start", (id, "start "), BOT),
        ("ILLEGAL_TRANSITION", "start, cancel", (id, "complete"), BOT),
        ("MISSING_PROOF", "reason", (id, "cancel"), BOT),
    ]:
        with refused(code, mention):
            project.tasks.move(*arguments, actor=actor)
    assert head(project) == before


def test_done_starts_and_completes_or_does_neither(project):
    id = add(project)
    with refused("MISSING_PROOF"):
        project.tasks.done(id, " ")
    assert state_of(project, id) == "READY"
    assert project.tasks.done(id, "Shipped")["state"] == "DONE"
    assert [event["data"].get("action") for event in project.tasks.timeline(id)] == [
        None,
        "start",
        "complete",
    ]
    with refused("ILLEGAL_TRANSITION", "submit"):
        project.tasks.done(add(project, draft=True), "Shipped")


def test_an_agent_cannot_approve_what_it_worked_on(project):
    id = task_in(project, "IN_PROGRESS", BOT)
    project.tasks.move(id, "submit_review", actor=OTHER)
    for worker in (BOT, OTHER):
        with refused("SELF_APPROVAL"):
            project.tasks.move(id, "approve", note="Fine", actor=worker)
    assert project.tasks.move(id, "approve", note="Fine", actor=Actor("reviewer"))["state"] == "DONE"
    assert project.approvals.list() == []


def test_only_a_persons_approval_closes_a_checkpoint(project):
    phase = add(project)
    checkpoint = task_in(project, "IN_PROGRESS", BOT, review=True, parent=phase)
    following = add(project, after=[checkpoint])
    for action, actor in (("complete", BOT), ("complete", None), ("cancel", BOT)):
        with refused("REVIEW_REQUIRED"):
            project.tasks.move(checkpoint, action, actor=actor, **WORDS)
    for id, change in (
        (checkpoint, {"review": False}),
        (checkpoint, {"parent": ""}),
        (following, {"after": []}),
    ):
        with refused("PERSON_REQUIRED"):
            project.tasks.edit(id, actor=BOT, **change)
    project.tasks.move(checkpoint, "submit_review", actor=BOT)
    with refused("REVIEW_REQUIRED"):
        project.tasks.move(checkpoint, "approve", note="Fine", actor=OTHER)
    assert ready(project) == []
    project.tasks.move(checkpoint, "approve", note="Fine")
    assert ready(project) == [phase, following]


def test_a_review_is_answered_in_the_inbox(project):
    id = task_in(project, "IN_PROGRESS", BOT, review=True)
    project.tasks.move(id, "submit_review", note="Please look", actor=BOT)
    request = the_request(project, "review")
    assert request["args"] == {"task": id, "title": "A task", "note": "Please look"}
    with refused("PERSON_REQUIRED"):
        project.approvals.approve(request["id"], actor=OTHER)
    project.approvals.deny(request["id"], "Add a test")
    again = project.tasks.claim(actor=BOT)
    assert (again["id"], again["lastWord"]) == (id, "Add a test")
    project.tasks.move(id, "submit_review", note="Please look", actor=BOT)
    project.approvals.approve(the_request(project, "review")["id"])
    last = project.tasks.timeline(id)[-1]
    assert (last["who"], last["which"], last["data"]["action"]) == ("owner", None, "approve")
    assert state_of(project, id) == "DONE"


def test_a_refused_approval_leaves_the_review_open(project):
    id = task_in(project, "IN_REVIEW", BOT)
    add(project, parent=id)
    with refused("OPEN_CHILDREN"):
        project.approvals.approve(the_request(project, "review")["id"])
    assert the_request(project, "review")["answers"] == []


def test_blockers_and_children_hold_a_task(project):
    first, parent = add(project), add(project)
    child = add(project, parent=parent, after=[first])
    assert ready(project) == [first]
    with refused("OPEN_BLOCKERS", first):
        project.tasks.move(child, "start")
    with refused("OPEN_CHILDREN"):
        project.tasks.done(parent, "n")
    project.tasks.done(first, "n")
    project.tasks.move(child, "start")
    project.tasks.move(first, "reopen", reason="Not yet")
    with refused("OPEN_BLOCKERS"):
        project.tasks.done(child, "n")
    project.tasks.move(first, "cancel", reason="Not needed")
    project.tasks.done(child, "n")
    assert ready(project) == [parent]


def test_cycles_of_every_kind_are_refused(project):
    top, first = add(project), add(project)
    child = add(project, parent=top)
    last = add(project, after=[add(project, after=[first]), top])
    for id, change in [
        (first, {"after": [first]}),
        (first, {"after": [last]}),
        (top, {"parent": top}),
        (top, {"parent": child}),
        (child, {"after": [top]}),
        (last, {"parent": child}),
    ]:
        with refused("CYCLE"):
            project.tasks.edit(id, **change)
    with refused("CYCLE"):
        add(project, parent=child, after=[last])
    assert project.tasks.edit(top, after=[child, first])["openBlockers"] == 2


def test_no_edit_changes_a_state(project):
    id = task_in(project, "BLOCKED")
    with refused("BAD_INPUT", "move"):
        project.tasks.edit(id, state="DONE")
    edited = project.tasks.edit(id, title="New", priority=3, labels=["a", "a", "b"])
    assert [edited[name] for name in ("state", "title", "priority", "labels")] == [
        "BLOCKED",
        "New",
        3,
        ["a", "b"],
    ]


def test_a_paused_agent_moves_nothing(project):
    id = add(project)
    project.approvals.pause("bot")
    with refused("AGENT_PAUSED"):
        project.tasks.claim(actor=BOT)
    assert project.tasks.guard(id, "start", which="bot")["code"] == "AGENT_PAUSED"
    assert project.tasks.claim(actor=OTHER)["id"] == id


def test_bad_fields_are_refused_before_anything_is_written(project):
    for code, fields in [
        ("BAD_INPUT", {"title": " \u200b"}),
        ("BAD_INPUT", {"title": None}),
        ("BAD_INPUT", {"title": "a\0b"}),
        ("BAD_INPUT", {"title": "\ud800"}),
        ("TOO_LARGE", {"title": "x" * 501}),
        ("TOO_LARGE", {"description": "x" * 20_001}),
        ("TOO_LARGE", {"labels": [str(n) for n in range(101)]}),
        ("BAD_INPUT", {"labels": ["two\nlines"]}),
        ("BAD_INPUT", {"priority": 2**63}),
        ("BAD_INPUT", {"priority": True}),
        ("BAD_INPUT", {"review": "no"}),
        ("BAD_INPUT", {"proof": " "}),
        ("BAD_INPUT", {"proof": "make test", "tests": ["test_a.py"]}),
        ("BAD_INPUT", {"tests": ["-k slow"]}),
        ("UNKNOWN_TASK", {"parent": "tsk_none"}),
        ("UNKNOWN_TASK", {"after": ["tsk_none"]}),
    ]:
        with refused(code):
            project.tasks.add(**{"title": "A task", **fields})
    assert head(project) == 0


@pytest.mark.parametrize("engine", ["sqlite"], indirect=True)
def test_nesting_has_a_limit(project, monkeypatch):
    monkeypatch.setattr("stayhand.tasks.editing.MAX_DEPTH", 2)
    middle = add(project, parent=add(project))
    with refused("TOO_LARGE"):
        add(project, parent=add(project, parent=middle))
    add(project, parent=(other := add(project)))
    with refused("TOO_LARGE"):
        project.tasks.edit(other, parent=middle)
