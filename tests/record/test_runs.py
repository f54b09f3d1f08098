from tests.support import stayhand, stayhand_json


def test_a_run_reports_what_it_wrote_and_how_long_it_has_been_idle(project, configure):
    configure('[[rule]]\ntool = "wipe"\ndecision = "block"')
    look, wipe = (project.tool(lambda: 1, name=name, effect="read") for name in ("look", "wipe"))

    with project.run(agent="billing") as run:
        (empty,) = stayhand_json("run", "list")
        wipe(), look(), look()
        (busy,) = project.runs.list()
    (ended,) = project.runs.list()

    assert (empty["wrote"], "ageSeconds" in empty, "idleSeconds" in empty) == ([], True, False)
    assert busy["wrote"] == [{"kind": "call.started", "count": 2}, {"kind": "call.refused", "count": 1}]
    assert "idleSeconds" in busy
    assert (ended["open"], ended["wrote"], "ageSeconds" in ended) == (False, busy["wrote"], False)
    kinds = [event["kind"] for event in stayhand_json("timeline", run.id)]
    assert kinds == ["run.started", "call.refused", "call.started", "call.started", "run.ended"]
    assert "billing for owner" in stayhand("timeline", run.id).stdout


def test_long_runs_are_counted_exactly(project):
    look = project.tool(lambda: 1, name="look", effect="read")

    for run, calls in (("one", 200), ("two", 100), ("one", 250)):
        with project.run(agent="billing", id=run):
            for _ in range(calls):
                look()

    assert [project.runs.show(run)["wrote"] for run in ("one", "two")] == [
        [{"kind": "call.started", "count": count}] for count in (450, 100)
    ]


def test_an_agent_ends_only_its_own_run_and_a_person_any(project):
    with project.run(agent="billing") as first, project.run(agent="billing") as second:
        refused = stayhand_json("run", "end", first.id, "--which", "other", status=1)
        assert refused["error"]["code"] == "PERSON_REQUIRED"
        assert stayhand_json("run", "end", first.id, "--which", "billing")["open"] is False
        assert stayhand_json("run", "end", second.id)["open"] is False
