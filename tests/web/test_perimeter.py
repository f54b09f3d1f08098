"""Hosts, origins, cookies, sizes and failed sign-ins."""

import pytest

from stayhand.doors.web import access, perimeter
from stayhand.doors.web.options import Options
from stayhand.doors.web.server import in_background
from tests.web.support import ask, client, refusal, sqlite_only

pytestmark = sqlite_only
ONCE, PAGE = {"answer": "once"}, {"Accept": "text/html"}


def test_a_link_signs_in_once(server, nobody):
    link = server.link()
    reply = nobody.get(link)
    assert reply.status_code == 303
    assert {"httponly", "samesite=lax"} <= set(reply.headers["set-cookie"].lower().split("; "))
    assert nobody.get("/api/session").json() == {"name": "owner", "role": "admin", "who": "owner"}
    with client(server.url) as other:
        assert refusal(other.get(link)) == (401, "BAD_TOKEN")
        assert "already used" in other.get(link, headers=PAGE).text


def test_the_cookie_alone_reads_but_cannot_answer(server, nobody, project):
    path = f"/api/approvals/{ask(project)}/answer"
    with client(server.url) as other:
        others_proof = other.get(server.link()).headers["location"].partition("=")[2]
    proof = nobody.get(server.link()).headers["location"].partition("=")[2]
    page = nobody.get("/", headers=PAGE)
    assert page.status_code == 200 and proof not in page.text
    for headers in ({}, {access.PROOF_HEADER: others_proof}):
        assert refusal(nobody.post(path, json=ONCE, headers=headers)) == (403, "CSRF_REFUSED")
    (cookie,) = nobody.cookies.values()
    for kind_of_request in ("/api/session", path):
        reply = nobody.post(kind_of_request, json=ONCE, headers={"Authorization": f"Bearer {cookie}"})
        assert refusal(reply) == (401, "BAD_TOKEN")
    assert nobody.post(path, json=ONCE, headers={access.PROOF_HEADER: proof}).status_code == 200


def test_other_hosts_and_origins_are_refused(server, as_, project):
    admin, path = as_("admin"), f"/api/approvals/{ask(project)}/answer"
    for host in (
        "evil.example",
        "localhost.evil.example",
        "127.0.0.1.evil.example",
        "a@localhost",
        "localhost/x",
        "192.0.2.1",
        "",
    ):
        assert refusal(admin.get("/api/approvals", headers={"Host": host})) == (403, "HOST_REFUSED"), host
    for host in ("localhost:1", "LOCALHOST", "[::1]:3456"):
        assert admin.get("/api/approvals", headers={"Host": host}).status_code == 200, host
    for origin in ("https://evil.example", "null", "http://127.0.0.1:1", f"{server.url}.evil.example"):
        assert refusal(admin.post(path, json=ONCE, headers={"Origin": origin})) == (403, "ORIGIN_REFUSED")
    assert admin.post(path, json=ONCE, headers={"Origin": server.url}).status_code == 200


def test_every_reply_forbids_framing_and_inline_code(as_, nobody):
    for reply in (
        as_("viewer").get("/"),
        nobody.get("/", headers=PAGE),
        nobody.get("/api/runs"),
        nobody.get("/static/icon.svg"),
    ):
        policy = reply.headers["content-security-policy"]
        assert (
            "frame-ancestors 'none'" in policy and "default-src 'none'" in policy and "unsafe" not in policy
        )
        assert reply.headers["x-frame-options"] == "DENY"
        assert reply.headers["cache-control"] == ("no-cache" if "static" in reply.url.path else "no-store")


def test_a_large_body_is_refused_with_or_without_its_length(as_):
    admin, chunk = as_("admin"), b" " * (perimeter.MAX_BODY_BYTES + 1)
    for content in (chunk, iter([chunk])):
        assert refusal(admin.post("/api/tasks", content=content)) == (413, "TOO_LARGE")


def test_wrong_tokens_are_limited_without_locking_out_the_right_ones(server, as_, nobody):
    wrong = {"Authorization": "Bearer wrong"}
    statuses = [nobody.get("/api/runs", headers=wrong).status_code for _ in range(access.MAX_FAILURES + 2)]
    assert statuses == [401] * access.MAX_FAILURES + [429] * 2
    assert as_("viewer").get("/api/runs").status_code == 200
    assert nobody.get(server.link()).status_code == 303


def test_after_too_many_failed_sign_ins_none_is_tried_for_a_while(server, nobody, monkeypatch):
    for _ in range(access.MAX_FAILURES):
        assert nobody.get("/login?code=wrong").status_code == 401
    link = server.link()
    reply = nobody.get(link)
    assert refusal(reply) == (429, "TOO_MANY_ATTEMPTS") and reply.headers["retry-after"]
    monkeypatch.setattr(access, "FAILURE_SECONDS", 0)
    assert nobody.get(link).status_code == 303


def test_an_anonymous_agent_is_only_an_agent(project):
    id = ask(project, agent="other")
    with (
        in_background(project, Options(port=0, anonymous_agent="script")) as server,
        client(server.url) as script,
    ):
        task = script.post("/api/tasks", json={"title": "Mine"}).json()
        assert project.runs.timeline(task["id"])[0]["which"] == "script"
        assert script.get("/api/approvals").json() == []
        assert refusal(script.post(f"/api/approvals/{id}/answer", json=ONCE)) == (403, "PERSON_REQUIRED")
        assert refusal(script.post("/api/session")) == (401, "TOKEN_REQUIRED")
        assert refusal(script.get("/api/tasks", headers={"Authorization": "Bearer x"})) == (401, "BAD_TOKEN")
        assert "Sign in" in script.get("/", headers=PAGE).text


@pytest.mark.parametrize("host", ["stayhand.example.com", "127.0.0.1"])
def test_behind_a_proxy_the_public_name_serves_and_the_cookie_is_secure(project, host):
    options = Options(port=0, behind_proxy=True, url="https://stayhand.example.com")
    with in_background(project, options) as server, client(f"http://127.0.0.1:{server.port}") as proxy:
        link = server.link()
        assert link.startswith("https://stayhand.example.com/login?code=")
        assert refusal(proxy.get("/", headers={"Host": "other.example.com"})) == (403, "HOST_REFUSED")
        reply = proxy.get(link.removeprefix(options.url), headers={"Host": host, "Origin": options.url})
        assert "secure" in reply.headers["set-cookie"].lower().split("; ")
