"""A server behind streamable HTTP: the official SDK's, and one that misbehaves."""

import os
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from tests.proxy.driver import ALLOW, PAYMENT, SERVERS, code, elicit, lines_of, official, outcomes, said, text
from tests.proxy.unruly import answer, done, status
from tests.support import stored_bytes, until


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    """The SDK server's address and its ledger."""
    ledger = tmp_path_factory.mktemp("bank") / "ledger"
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        command = [sys.executable, SERVERS / "bank.py", ledger, str(listener.fileno())]
        process = subprocess.Popen(command, pass_fds=[listener.fileno()])
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", ledger
    process.kill()
    process.wait()


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_an_sdk_server_looks_the_same_through_the_proxy(bank, configure, monkeypatch, project, mode):
    from mcp import Client

    configure(ALLOW)
    monkeypatch.setenv("BANK_TOKEN", "s3cret-of-the-bank")

    async def tour(client):
        steps = []

        async def progress(done, total, message):
            steps.append(done)

        seen = [
            await client.list_tools(),
            await client.read_resource("bank://terms"),
            await client.get_prompt("greet", {"name": "Åsa"}),
            await client.call_tool("balance", {"account": " Åsa\u2028"}),  # mirrored in a header
            await client.call_tool("count", {}, progress_callback=progress),
            await client.call_tool("close_account", {"account": "a1"}),
        ]
        assert steps == [1, 2] and seen[-1].content[0].text == "closed"
        return [client.protocol_version, *(each.model_dump() for each in seen)]

    options = {"mode": mode, "elicitation_callback": elicit}
    async with Client(bank[0], **options) as client:
        direct = await tour(client)
    header = "Authorization: Bearer ${BANK_TOKEN}"
    async with official(proxy=["--url", bank[0], "--header", header], **options) as client:
        assert await tour(client) == direct
        sent = await client.call_tool("header", {"name": "authorization"})
    assert sent.content[0].text == "Bearer s3cret-of-the-bank"
    assert (direct[0] == "2026-07-28") == (mode == "auto")
    assert b"s3cret" not in stored_bytes(project.root)


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_a_cancellation_reaches_the_tool(bank, launch, version):
    url, ledger = bank
    ledger.write_text("")
    proxy = launch("--url", url, version=version)
    sent = proxy.start("linger")
    until(lambda: lines_of(ledger))
    assert text(proxy.call("balance", {"account": "a"})) == "a holds 100"
    proxy.cancel(sent)
    until(lambda: {"cancelled": True} in lines_of(ledger))
    assert proxy.leave() == 0 and proxy.heard == []


def test_how_the_exchange_of_a_write_ended_decides_its_outcome(unruly, launch, project):
    proxy = launch("--url", unruly.url)
    endings = [
        (status(500), "unknown"),
        (status(429), "unknown"),
        (status(202), "unknown"),
        (status(200), "unknown"),
        (status(303, location="/done"), "unknown"),
        (lambda handler, _: None, "unknown"),
        (lambda handler, _: handler.stream('data: {"jsonrpc"'), "unknown"),
        (status(401), "failed"),
        (status(422), "failed"),
    ]
    for place, (ending, outcome) in enumerate(endings):
        unruly.script[:] = [ending, done]
        reply = proxy.call("pay", {"to": f"payee{place}"})
        assert (outcomes(project)[-1], unruly.script) == (outcome, [done]), place
        assert (code(reply) == "OUTCOME_UNKNOWN") == (outcome == "unknown") and "eve" not in str(
            reply
        ).split()


def test_a_read_is_retried_unless_the_wait_would_pass_its_deadline(unruly, launch):
    proxy = launch("--url", unruly.url)
    unruly.script[:] = [status(503, retry_after="0"), lambda *_: None, done, status(429, retry_after="3600")]
    assert text(proxy.call("look")) == "done"
    assert "3,600 seconds" in proxy.call("look")["error"]["message"]


def test_an_expired_session_is_renewed_and_ended(unruly, launch):
    proxy = launch("--url", unruly.url)
    unruly.script[:] = [status(404), done]
    assert text(proxy.call("pay", PAYMENT)) == "done"
    assert proxy.leave() == 0 and proxy.heard == []
    assert unruly.seen[-5:] == [
        ("tools/call", "s1"),
        ("initialize", None),
        ("notifications/initialized", "s2"),
        ("tools/call", "s2"),
        ("DELETE", "s2"),
    ]


def test_a_broken_stream_is_resumed_and_the_write_not_sent_again(unruly, launch, project):
    def cut_short(handler, request_id):
        unruly.resumable["e1"] = f"id: e2\r\ndata: {answer(request_id, said('done'))}\r\n\r\n"
        handler.stream('retry: 10\nid: e1\ndata:\n\nid: e2\ndata: {"jsonrpc"')

    unruly.script[:] = [cut_short]
    assert text(launch("--url", unruly.url).call("pay", PAYMENT)) == "done"
    assert outcomes(project) == ["completed"]


def test_credentials_follow_no_redirect_to_another_origin(unruly, launch):
    proxy = launch("--url", unruly.url, "--header", "X-Key: $KEY", env={**os.environ, "KEY": "k"})
    unruly.script[:] = [status(307, location="/mcp/"), done]
    assert text(proxy.call("look")) == "done"
    unruly.script[:] = [status(307, location=unruly.url.replace("127.0.0.1", "localhost")), done]
    assert "HTTP 307" in proxy.call("look")["error"]["message"] and unruly.script == [done]


def test_a_write_that_could_not_be_sent_has_failed(launch, configure, project):
    configure(ALLOW)
    with closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://user:hunter2@127.0.0.1:{deaf.getsockname()[1]}/mcp?key=hunter2"
        proxy = launch("--url", url, version="2026-07-28")
        reply = proxy.call("pay", PAYMENT)
    assert "Check the URL" in reply["error"]["message"] and outcomes(project) == ["failed"]
    assert b"hunter2" not in str(reply).encode() + proxy.log().encode() + stored_bytes(project.root)
