"""Each role against each route."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from stayhand.doors.web import routes
from tests.web.support import ask, refusal, sqlite_only

PEOPLE = {"viewer", "approver", "admin"}
READERS, WORKERS, APPROVERS, ADMINS = (
    {*PEOPLE, "agent"},
    {"approver", "admin", "agent"},
    PEOPLE - {"viewer"},
    {"admin"},
)
LIMITS = {"GET ": READERS, "POST ": WORKERS, "DELETE ": WORKERS, "GET /check": READERS}
ADMITTED = {
    **dict.fromkeys(
        (
            *("GET /", "GET /approvals", "GET /approvals/{id}", "GET /operations/{id}", "GET /access"),
            *("GET /log", "GET /runs", "GET /runs/{id}", "GET /tasks", "GET /tasks/{id}"),
            *("GET /verifications", "GET /verifications/{id}", "GET /operations", "GET /tasks/fields"),
            *("GET /api/inbox", "GET /api/events", "GET /api/timeline/{id}"),
            *("GET /undo", "GET /undo/{id}", "GET /api/undo", "GET /api/undo/{id}"),
            *("POST /api/session", "DELETE /api/session"),
        ),
        PEOPLE,
    ),
    **dict.fromkeys(
        (
            *("GET /api/approvals", "GET /api/approvals/{id}", "GET /api/grants", "GET /api/session"),
            *("GET /api/operations", "GET /api/operations/{id}", "GET /api/runs", "GET /api/runs/{id}"),
            *("GET /api/tasks", "GET /api/tasks/ready", "GET /api/tasks/counts", "GET /api/tasks/{id}"),
            *("POST /api/tasks/{id}/guard", "GET /api/focus", "GET /api/reflect", "GET /api/pause"),
            *("GET /api/log", "GET /api/verifications", "GET /api/verifications/{id}"),
        ),
        READERS,
    ),
    **dict.fromkeys(
        (
            *("POST /api/tasks", "PATCH /api/tasks/{id}", "POST /api/tasks/claim", "POST /api/runs/{id}/end"),
            *("POST /api/tasks/{id}/move", "POST /api/tasks/{id}/done"),
            "POST /api/tasks/{id}/release",
        ),
        WORKERS,
    ),
    **dict.fromkeys(
        (
            "POST /api/approvals/{id}/answer",
            "POST /api/approvals/{id}/withdraw",
            "POST /api/grants/{id}/revoke",
            "POST /api/operations/{id}/resolve",
            "POST /api/undo/{id}/restore",
            "DELETE /api/undo/{id}",
        ),
        APPROVERS,
    ),
    **dict.fromkeys(
        (
            "GET /api/tokens",
            "POST /api/tokens",
            "POST /api/tokens/{id}/revoke",
            "POST /api/pause",
            "POST /api/prune",
            "POST /api/resume",
        ),
        ADMINS,
    ),
    **{
        route.replace(" ", f" /api/{name}"): roles
        for name in ("limits", "guards")
        for route, roles in LIMITS.items()
    },
    "GET /login": set(),  # it takes a link's code, and no token
}


def test_the_table_names_every_route():
    found = iter_route_contexts([*routes.api.routes, *routes.pages.routes])
    assert {f"{method} {route.path_format}" for route in found for method in route.methods} == ADMITTED.keys()


@pytest.mark.parametrize("role", ["nobody", "agent", "viewer", "approver", "admin"])
@sqlite_only
def test_a_role_reaches_its_routes_and_no_others(role, as_, nobody, project):
    client = nobody if role == "nobody" else as_(role)
    before = project.record.checkpoint()["seq"]
    for route, admitted in sorted(ADMITTED.items(), key=lambda item: role in item[1]):
        method, path = route.split()
        with client.stream(
            method, re.sub(r"\{\w+\}", "missing", path), json=None if method == "GET" else {}
        ) as reply:
            if role in admitted:
                assert reply.status_code in (200, 201, 204, 400, 404), route
                continue
            reply.read()
        if role == "nobody" or not admitted:
            assert refusal(reply) == (401, "TOKEN_REQUIRED"), route
        else:
            assert refusal(reply) == (403, "PERSON_REQUIRED" if role == "agent" else "ROLE_REQUIRED"), route
        assert project.record.checkpoint()["seq"] == before, route


def test_an_agent_reads_only_its_own(as_, project):
    own, other = (
        ask(project, agent="billing"),
        ask(project, args={"secret": "theirs"}, agent="other", run="run-2"),
    )
    billing = as_("agent", "billing")
    assert [request["id"] for request in billing.get("/api/approvals").json()] == [own]
    assert [run["id"] for run in billing.get("/api/runs?agent=other").json()] == ["run-1"]
    for method, path in (
        ("GET", f"/api/approvals/{other}"),
        ("GET", "/api/runs/run-2"),
        ("POST", "/api/runs/run-2/end"),
    ):
        assert refusal(billing.request(method, path)) == (403, "PERSON_REQUIRED")
    assert refusal(billing.post(f"/api/approvals/{own}/answer", json={"answer": "once"})) == (
        403,
        "PERSON_REQUIRED",
    )


def test_named_approvers_and_a_quorum_hold_over_rest(as_, project, configure):
    configure('[[rule]]\ndecision = "ask"\napprovers = ["dana", "lee"]\nquorum = 2\n')
    path, once = f"/api/approvals/{ask(project)}/answer", {"answer": "once"}
    assert refusal(as_("admin").post(path, json=once)) == (403, "APPROVER_REQUIRED")
    assert as_("approver", "dana").post(path, json=once).json()["state"] == "open"
    assert refusal(as_("approver", "dana").post(path, json=once)) == (409, "ALREADY_ANSWERED")
    assert as_("approver", "lee").post(path, json=once).json()["state"] == "approved"


@sqlite_only
def test_only_an_admin_names_a_proofs_command_unasked(as_):
    task = {"title": "Build", "proof": "make test"}
    approver = as_("approver")
    assert refusal(approver.post("/api/tasks", json=task)) == (403, "ROLE_REQUIRED")
    id = approver.post("/api/tasks", json={**task, "proof": "verify"}).json()["id"]
    assert refusal(approver.patch(f"/api/tasks/{id}", json=task)) == (403, "ROLE_REQUIRED")
    assert as_("admin").post("/api/tasks", json=task).json()["proofRequest"] is None
    assert as_("agent").post("/api/tasks", json=task).json()["proofRequest"].startswith("req_")
