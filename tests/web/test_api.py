"""The REST API, as a script uses it."""

import json

import pytest

from stayhand.record.actors import Actor
from stayhand.tasks.proofs import sites
from tests.support import until
from tests.web.support import ask, call, lose, refusal, sqlite_only


def test_an_answer_runs_the_waiting_call_and_names_the_tokens_holder(as_, agent, project):
    dana, waiting = as_("approver", "dana"), agent("pay", {"amount": 2**70})
    (request,) = until(lambda: dana.get("/api/approvals").json())
    assert (request["tool"], request["args"], request["status"]) == ("pay", {"amount": 2**70}, "alive")
    assert request.keys() == project.approvals.list()[0].keys()
    path = f"/api/approvals/{request['id']}/answer"
    assert dana.post(path, json={"answer": "always"}).json()["decidedBy"] == "dana"
    assert waiting.communicate(timeout=60)[0].strip() == "ran"
    assert refusal(dana.post(path, json={"answer": "deny"})) == (409, "ALREADY_ANSWERED")
    assert [each["id"] for each in dana.get("/api/approvals?decided=true").json()] == [request["id"]]
    assert dana.get("/api/approvals?state=denied").json() == []

    (grant,) = dana.get("/api/grants").json()
    assert dana.post(f"/api/grants/{grant['id']}/revoke").json()["revokedBy"] == "dana"
    assert [each["id"] for each in dana.get("/api/grants?revoked=true").json()] == [grant["id"]]
    assert [event["who"] for event in dana.get(f"/api/timeline/{request['id']}").json()] == ["owner", "dana"]
    assert project.record.verify()["ok"]


@sqlite_only
def test_an_answer_reaches_as_far_as_its_scope(as_, project):
    def upload(path):
        return project.gate.before(call("upload", {"path": path}))

    project.gate.saw({"id": "run-1", "agent": "billing"}, "A page.", "web")
    dana, path = as_("approver"), f"/api/approvals/{upload('/srv/docs/a.md')['requestId']}"
    assert "folder" in dana.get(path).json()["scopes"]
    for body in (
        {"answer": "like", "scope": "world"},
        {"answer": "like", "scope": "site"},
        {"answer": "once", "scope": "folder"},
    ):
        assert dana.post(f"{path}/answer", json=body).is_client_error
    assert dana.post(f"{path}/answer", json={"answer": "like", "span": "hour", "scope": "folder"}).is_success
    assert [(grant["scope"], grant["span"]) for grant in dana.get("/api/grants").json()] == [
        ("folder", "hour")
    ]
    assert [upload(each)["status"] for each in ("/srv/docs/b.md", "/srv/keys/b.md")] == ["run", "wait"]


def test_an_unknown_outcome_is_counted_and_settled(as_, project):
    dana, id = as_("approver", "dana"), lose(project)
    ask(project, "other")
    assert [dana.get("/api/inbox").json()[key] for key in ("count", "requests", "unknown")] == [2, 1, 1]
    assert [each["id"] for each in dana.get("/api/operations?unknown=true").json()] == [id]
    assert refusal(dana.post(f"/api/operations/{id}/resolve", json={"happened": "no"})) == (400, "BAD_INPUT")
    assert dana.post(f"/api/operations/{id}/resolve", json={"happened": True}).json()["settledBy"] == "dana"
    assert dana.get(f"/api/operations/{id}").json()["outcome"] == "completed"


def test_the_stream_tells_of_a_change_and_ends_with_its_token(as_, project):
    with as_("viewer").stream("GET", "/api/events") as reply:
        summaries = (json.loads(line.removeprefix("data: ")) for line in reply.iter_lines() if line)
        assert next(summaries)["count"] == 0
        id = ask(project)
        assert next(each for each in summaries if each["count"])["latest"][0]["id"] == id
        project.tokens.revoke("the-viewer")
        revoked_at = project.record.checkpoint()["seq"]
        assert all(each["seq"] < revoked_at for each in summaries)


def test_a_paused_agent_is_blocked(as_, project):
    admin = as_("admin")
    assert admin.post("/api/pause", json={"agent": "billing"}).json() == {"paused": ["billing"]}
    assert project.gate.before(call(effect="read"))["code"] == "BLOCKED"
    assert admin.post("/api/resume", json={}).json() == admin.get("/api/pause").json() == {"paused": []}


def test_tasks_move_as_the_connections_own_identity(as_):
    claude = as_("agent", "claude")
    parent = claude.post("/api/tasks", json={"title": "Parent", "review": True}).json()["id"]
    child = claude.post("/api/tasks", json={"title": "Child", "parentId": parent, "priority": 1}).json()
    assert [task["id"] for task in claude.get("/api/tasks", params={"parentId": parent}).json()] == [
        child["id"]
    ]
    assert claude.post("/api/tasks/claim", json={}).json()["claim"]["holder"] == "claude"
    path = f"/api/tasks/{child['id']}"
    assert claude.patch(path, json={"labels": ["a"]}).json()["labels"] == ["a"]
    assert refusal(claude.patch(path, json={"state": "DONE"})) == (400, "BAD_INPUT")
    assert refusal(claude.post(f"{path}/move", json={"action": "complete", "which": "x"})) == (
        400,
        "BAD_INPUT",
    )

    verdict = claude.post(f"{path}/guard", json={"action": "complete"}).json()
    refused = claude.post(f"{path}/move", json={"action": "complete"}).json()["error"]
    assert (verdict["verdict"], verdict["code"], verdict["message"]) == (
        "REFUSED",
        "MISSING_PROOF",
        refused["message"],
    )
    other = claude.post(f"{path}/guard", json={"action": "block", "reason": "r", "which": "codex"})
    assert other.json()["code"] == "ALREADY_CLAIMED"
    assert claude.post(f"{path}/done", json={"note": "Done."}).json()["state"] == "DONE"
    assert claude.get("/api/tasks/counts").json()["DONE"] == 1
    assert refusal(claude.get("/api/tasks/tsk_missing")) == (404, "UNKNOWN_TASK")


@pytest.mark.parametrize("base", ["/api/limits", "/api/guards"])
def test_limits_are_set_checked_and_cleared(as_, base):
    person, claude = as_("approver"), as_("agent")
    parent = claude.post("/api/tasks", json={"title": "Parent"}).json()["id"]
    person.post(base, json={"maxPending": 1})
    assert claude.post("/api/tasks", json={"title": "Warned"}).json()["warnings"]
    assert person.post(base, json={"enforce": True}).json()["maxPending"] == 1
    assert refusal(claude.post("/api/tasks", json={"title": "Refused"})) == (409, "GUARD_EXCEEDED")
    assert refusal(claude.post(base, json={"maxPending": 9})) == (403, "PERSON_REQUIRED")
    person.post(base, json={"scope": f"parent:{parent}", "maxChildren": 0, "maxDepth": 4})
    assert person.delete(base, params={"scope": "global"}).json() == {"cleared": ["global"]}
    assert [limit["scope"] for limit in claude.get(base).json()] == [f"parent:{parent}"]
    assert claude.get(f"{base}/check").json() == {"passed": True, "warnings": []}
    assert claude.get(f"{base}/check", params={"parentId": parent}).json()["passed"] is False
    for bad in ({"scope": "all", "maxDepth": 1}, {"maxDepth": -1}, {"maxDepth": "1"}, {"maxDepth": True}, {}):
        assert refusal(person.post(base, json=bad)) == (400, "BAD_INPUT")


@sqlite_only
def test_a_report_of_an_unknown_shape_still_has_a_page(as_, project):
    task = project.tasks.claim(project.tasks.add("Build", proof="true")["id"], actor=Actor("claude"))
    outcome = {"tree": sites.tree_hash(project.root), "decision": "failed", "reason": "No.", "nextSteps": []}
    outcome |= {"proof": "true", "tests": [], "baseline": None, "diff": None}
    viewer = as_("viewer")
    for report, shown in (
        ({"claims": 7}, "does not know"),
        ({"exitStatus": 1, "output": "<\x1b>"}, "&lt;\\u001b&gt;"),
    ):
        id = project.board.record_proof(task["id"], {**outcome, "report": report}, actor=Actor("claude"))[
            "id"
        ]
        assert shown in viewer.get(f"/verifications/{id}").text
        assert viewer.get(f"/api/verifications/{id}").json()["report"] == report


def test_bad_input_gets_a_4xx_and_changes_nothing(as_, project):
    admin, id = as_("admin"), ask(project)
    bodies = (
        *(
            b"",
            b"{",
            b"[]",
            b"null",
            b"\xff",
            b'{"answer": "maybe"}',
            b'{"answer": "like"}',
            b'{"answer": NaN}',
        ),
        *(
            b'{"answer": "deny", "answer": "once"}',
            b'{"answer": "once", "extra": 1}',
            b"[" * 100_000,
            b"9" * 5000,
        ),
        *(b'{"answer": "deny", "note": "\\ud800"}', b'{"answer": "deny", "note": "' + b"n" * 2001 + b'"}'),
    )
    for body in bodies:
        reply = admin.post(
            f"/api/approvals/{id}/answer", content=body, headers={"Content-Type": "application/json"}
        )
        assert refusal(reply)[0] == 400, body[:40]
    assert refusal(admin.post(f"/api/approvals/{id}/answer", data={"answer": "once"})) == (400, "BAD_INPUT")
    for path in (
        *("/api/approvals/%00", "/api/runs/%ff%00", "/api/runs?agent=%00", "/api/timeline/%00", "/api/runs/"),
        *(
            "/api/approvals?limit=0",
            f"/api/grants?before={10**30}",
            "/?offset=-1",
            "/tasks?state=x",
            "/tasks/%00",
        ),
        *(
            "/static/../app.py",
            "/static/%2e%2e/app.py",
            "/static/%00",
            "/static/" + "x" * 5000,
            "/api/nothing",
        ),
    ):
        assert refusal(admin.get(path))[0] in (400, 404), path
    assert refusal(admin.put("/api/approvals")) == (405, "METHOD_NOT_ALLOWED")
    assert project.approvals.count() == 1
