"""Several servers, agents in processes and homes of their own, and a database that crashes."""

import os
import signal
import threading

import pytest

from stayhand import Project
from tests.support import stayhand, stayhand_json, until
from tests.teams.hosts import Machine, Serve
from tests.teams.support import ASK, call
from tests.web.support import client

AGENT = """
    import stayhand
    project = stayhand.Project()

    @project.tool(effect="write")
    def pay(amount: int):
        print("paid", amount)

    with project.run(prompt="Pay 5"):
        pay(5)
"""


def second_host(shared, tmp_path):
    """The environment of a machine with a key of its own, whose server a person has enrolled."""
    (folder := tmp_path / "second").mkdir()
    (folder / "stayhand.toml").write_text((tmp_path / "project" / "stayhand.toml").read_text())
    env = os.environ | {
        "STAYHAND_HOME": str(tmp_path / "second-home"),
        "STAYHAND_USER": "ops",
        "STAYHAND_PROJECT_KEY": shared.storage.key()["key"],
    }
    refusal = stayhand_json("serve", "--port", "0", status=1, cwd=folder, env=env)["error"]["message"]
    stayhand(*refusal.partition("stayhand ")[2].split())
    return folder, env


def test_a_request_is_answered_through_another_server_and_outlives_every_restart(
    shared, configure, folder, postgres, tmp_path, stack, spawn
):
    configure(ASK)
    token, person = (
        shared.tokens.create(*each[:1], **each[1]) for each in [("bot", {"agent": True}), ("ann", {})]
    )
    first = stack.enter_context(Serve(folder, tmp_path / "first.log"))
    other_folder, env = second_host(shared, tmp_path)
    second = stack.enter_context(Serve(other_folder, tmp_path / "second.log", env=env))
    http = stack.enter_context(client(second.url, person["token"]))
    agent = spawn(AGENT, **Machine(tmp_path / "agent", first.url, token["token"]).there)
    (request,) = until(lambda: http.get("/api/approvals").json())

    first.kill()
    second.process.send_signal(signal.SIGTERM)
    second.process.wait()
    first.start()
    second.start()
    postgres.stop(crash=True)
    try:
        assert http.get("/health").json() == {"ok": False, "code": "STORE_UNAVAILABLE"}
    finally:
        postgres.start()

    assert http.get("/health").status_code == 200 and agent.poll() is None
    assert [(each["id"], each["args"]) for each in http.get("/api/approvals").json()] == [
        (request["id"], {"amount": 5})
    ]
    assert http.post(f"/api/approvals/{request['id']}/answer", json={"answer": "once"}).status_code == 200
    assert agent.stdout.read() == "paid 5\n"
    assert [each["outcome"] for each in shared.operations.list()] == ["completed"]
    assert shared.record.verify()["ok"]


def test_a_rule_that_needs_two_named_people_holds_across_tokens(project, configure, machine, server):
    configure(ASK + 'approvers = ["ann", "bob"]\nquorum = 2\n')
    gate, made = machine().project().gate, call()
    request = gate.before(made)["requestId"]

    def approve(name):
        with client(server.url, project.tokens.create(name)["token"]) as http:
            return http.post(f"/api/approvals/{request}/answer", json={"answer": "once"}).status_code

    assert [approve(name) for name in ("eve", "ann", "ann")] == [
        403,
        200,
        409,
    ]  # a second token is no second person
    assert gate.before(made)["status"] == "wait"
    assert approve("bob") == 200 and gate.before(made)["status"] == "run"


def test_a_thousand_calls_wait_at_once_on_a_few_connections(
    shared, configure, folder, postgres, tmp_path, stack
):
    resource = pytest.importorskip("resource")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    configure(ASK)
    token, viewer = shared.tokens.create("bot", agent=True), shared.tokens.create("monitor", role="viewer")
    server = stack.enter_context(Serve(folder, tmp_path / "serve.log"))
    gate = Machine(tmp_path / "agent", server.url, token["token"]).project().gate
    calls, woken = [call(n=n) for n in range(1000)], []

    def wait(made):
        until(lambda: gate.wait(made, 170))
        woken.append(made)

    requests = []
    for made in calls:
        requests.append(gate.before(made)["requestId"])
        threading.Thread(target=wait, args=(made,), daemon=True).start()

    with client(server.url, viewer["token"]) as monitor:
        until(lambda: "stayhand_remote_waits 1000.0" in monitor.get("/metrics").text)
    assert postgres.sql("SHOW max_connections") == [("100",)]
    assert (
        postgres.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'stayhand'")[0][0] < 20
    )
    assert not woken
    person = Project()
    for request in requests:
        person.approvals.approve(request)
    until(lambda: len(woken) == 1000)
    assert gate.before(calls[0])["status"] == gate.before(calls[-1])["status"] == "run"
