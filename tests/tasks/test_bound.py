"""A review is of the text that was shown, and what holds a task back holds its descendants."""

import pytest

from tests.support import stayhand, stayhand_json
from tests.tasks.support import BOT, OTHER, add, on_sqlite, ready, refused, state_of, task_in, the_request


def test_an_edit_withdraws_the_review_and_asks_about_the_new_text(project):
    id = task_in(project, "IN_REVIEW", BOT, review=True)
    read = the_request(project, "review")["id"]
    project.tasks.edit(id, labels=["db"], priority=3, actor=BOT)
    assert the_request(project, "review")["id"] == read

    project.tasks.edit(id, description="The rest is out of scope", actor=BOT)
    renewed = the_request(project, "review")
    assert [renewed["args"][name] for name in ("description", "note", "editedBy")] == [
        "The rest is out of scope",
        "n",
        ["bot"],
    ]
    with refused("ALREADY_ANSWERED", "withdrawn"):
        project.approvals.approve(read)
    project.tasks.edit(id, title="The person's own edit does not vouch for the agent's")
    latest = the_request(project, "review")["id"]
    for named in (None, read, renewed["id"]):
        assert project.tasks.guard(id, "approve", note="ok", request=named)["code"] == "REVIEW_OUTDATED"
        with refused("REVIEW_OUTDATED", latest):
            project.tasks.move(id, "approve", note="ok", request=named)
    assert project.tasks.move(id, "approve", note="ok", request=latest)["state"] == "DONE"
    assert project.record.verify()["ok"]


@on_sqlite
@pytest.mark.parametrize(
    ("action", "words", "state"), [("approve", "note", "approved"), ("request_changes", "feedback", "denied")]
)
def test_a_persons_move_out_of_review_is_the_answer_to_its_request(project, action, words, state):
    id = task_in(project, "IN_REVIEW", BOT)
    project.tasks.edit(id, title="Reworded by the reviewer")
    request = the_request(project, "review")["id"]
    project.tasks.move(id, action, **{words: "x" * 3000})
    answered = project.approvals.show(request)
    assert (answered["state"], answered["decidedBy"], answered["note"]) == (state, "owner", "x" * 2000)


@on_sqlite
@pytest.mark.parametrize("state", ["DONE", "CANCELED"])
def test_only_a_person_rewrites_a_finished_task(project, state):
    id, other = task_in(project, state, BOT), add(project)
    for change in ({"title": "New"}, {"description": "New"}, {"parent": other}, {"after": [other]}):
        with refused("PERSON_REQUIRED", "finished"):
            project.tasks.edit(id, **change, actor=BOT)
    assert project.tasks.edit(id, labels=["shipped"], actor=BOT)["title"] == "A task"
    assert project.tasks.edit(id, title="Corrected")["title"] == "Corrected"


def test_a_dependency_holds_back_every_descendant(project):
    gate = task_in(project, "IN_REVIEW", BOT, review=True)
    phase = add(project)
    step = add(project, parent=phase)
    started = project.tasks.claim(add(project, parent=step), actor=BOT)["id"]
    leaves = [add(project, parent=step, labels=["x"], priority=5) for _ in range(9)]
    free = add(project, labels=["x"])
    project.tasks.edit(phase, after=[gate])

    assert ready(project, limit=1) == ready(project, label="x", limit=1) == [free]
    assert project.tasks.summary()["waiting"]["readyCount"] == 1
    for attempt in (
        lambda: project.tasks.claim(leaves[0], actor=BOT),
        lambda: project.tasks.done(leaves[0], "Done", actor=BOT),
        lambda: project.tasks.done(started, "Done", actor=BOT),
        lambda: project.tasks.claim(started, renew=True, actor=BOT),
    ):
        with refused("OPEN_BLOCKERS", phase, gate):
            attempt()
    for id, parent in ((leaves[0], ""), (step, free), (gate, step)):
        with refused("PERSON_REQUIRED", "review"):
            project.tasks.edit(id, parent=parent, actor=BOT)
    project.tasks.edit(leaves[0], parent=phase, actor=BOT)

    project.tasks.move(gate, "approve", note="Go on")
    assert ready(project) == [*leaves, free]


@on_sqlite
def test_a_draft_or_a_canceled_task_holds_back_every_descendant(project):
    plan = add(project, draft=True)
    leaf = add(project, parent=add(project, parent=plan))
    for action, word in (("submit", "draft"), (None, "canceled")):
        assert ready(project) == []
        with refused("PARENT_ON_HOLD", plan, word):
            project.tasks.claim(leaf, actor=BOT)
        if action:
            project.tasks.move(plan, action)
            assert ready(project) == [leaf]
            project.tasks.move(plan, "cancel", reason="Dropped")
    project.tasks.move(leaf, "cancel", reason="With its plan", actor=BOT)


@on_sqlite
def test_a_circle_through_an_inherited_dependency_is_refused(project):
    phase, other = add(project), add(project)
    first, second = add(project, parent=phase), add(project, parent=phase)
    project.tasks.edit(phase, after=[first, other])  # it waits for its child anyway
    with refused("CYCLE"):
        project.tasks.edit(other, after=[second])
    with refused("CYCLE"):
        add(project, parent=other, after=[second])
    project.tasks.done(other, "Done")
    assert ready(project) == [first, second]
    assert project.record.verify()["ok"]


def test_a_person_directs_work_without_taking_it_and_can_end_any_hold(project):
    id = task_in(project, "IN_PROGRESS")
    for _ in range(2):  # in the person's hands, and then in nobody's
        project.tasks.move(id, "block", reason="Wait")
        assert project.tasks.move(id, "unblock")["claim"] is None
    assert project.tasks.claim(actor=BOT)["id"] == id
    with refused("PERSON_REQUIRED"):
        project.tasks.release(id, actor=OTHER)
    assert stayhand_json("task", "release", id)["claim"] is None
    assert project.tasks.claim(actor=OTHER)["id"] == id
    stayhand("task", "release", id, "--which", "other")
    assert (ready(project), state_of(project, id)) == ([id], "IN_PROGRESS")
    assert project.record.verify()["ok"]
