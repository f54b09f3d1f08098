from stayhand.record.actors import Actor
from tests.tasks.support import BOT, OTHER, add, on_sqlite, task_in


def test_focus_has_the_actor_its_tasks_and_its_runs(project):
    first = add(project, actor=BOT)
    add(project, actor=BOT)
    project.tasks.move(first, "start", actor=BOT)
    project.tasks.claim(actor=OTHER)
    focus = project.tasks.focus(actor=BOT)
    assert (focus["who"], focus["which"], [task["id"] for task in focus["tasks"]]) == (
        "owner",
        "bot",
        [first],
    )
    (run,) = focus["runs"]
    assert run["wrote"] == [{"kind": "task.created", "count": 2}, {"kind": "task.moved", "count": 1}]
    assert run["open"] and not run["thisSession"] and {"ageSeconds", "idleSeconds"} <= run.keys()
    project.runs.end(run["id"], actor=BOT)
    add(project, actor=BOT)
    assert [each["open"] for each in project.tasks.focus(actor=BOT)["runs"]] == [True, False]
    assert {each["agent"] for each in project.tasks.focus()["runs"]} == {"bot", "other"}


def test_a_run_that_recorded_nothing_is_not_idle(project):
    with project.run(agent="bot", id="quiet"):
        (run,) = project.tasks.focus(actor=Actor("bot", run="quiet"))["runs"]
    assert (run["wrote"], "idleSeconds" in run, run["thisSession"]) == ([], False, False)


def test_reflect(project):
    assert project.tasks.reflect()["completionRate"] is None
    top = add(project)
    task_in(project, "DONE", parent=top)
    task_in(project, "CANCELED", parent=top)
    project.tasks.move(task_in(project, "DONE"), "reopen", reason="r")
    project.limits.set(max_pending=8, max_children=2, max_depth=0)
    found = project.tasks.reflect()
    assert (found["total"], found["completionRate"]) == (4, 0.25)
    assert found["churn"] == {"rate": 0.5, "canceled": 1, "reworks": 1}
    assert found["depth"] == {"max": 1, "mean": 0.5}
    assert found["limits"][0]["nearness"] == {"maxPending": 0.25, "maxChildren": 1, "maxDepth": 1}


def test_a_summary_tells_what_was_done_and_what_waits(project):
    done = add(project, "Finished")
    project.tasks.done(done, "All well", actor=BOT)
    review, _ = task_in(project, "IN_REVIEW", BOT), add(project)
    found = project.tasks.summary()
    assert found["happened"]["done"] == [
        {"id": done, "title": "Finished", "by": "bot", "note": "All well", "basis": "note"}
    ]
    assert {"kind": "task.created", "count": 3} in found["happened"]["events"]
    waiting = found["waiting"]
    assert ([task["id"] for task in waiting["inReview"]], waiting["readyCount"]) == ([review], 1)
    assert [request["kind"] for request in waiting["requests"]] == ["review"]
    assert project.tasks.summary(actor=OTHER)["waiting"]["requests"] == []


@on_sqlite
def test_reports_look_back_only_as_far_as_asked(project, later):
    task_in(project, "DONE")
    later(3 * 3600)
    add(project)
    happened = project.tasks.summary(hours=2)["happened"]
    assert (happened["done"], happened["events"]) == ([], [{"kind": "task.created", "count": 1}])
    assert [project.tasks.reflect(hours=hours)["total"] for hours in (2, 4)] == [1, 2]
