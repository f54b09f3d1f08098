"""Bad input gets a clear error, the tool does not run, and the proxy goes on."""

import json
import resource
import sqlite3
from contextlib import closing

import pytest

from stayhand.doors.mcp.proxy.relay import MAX_OPEN_REQUESTS
from stayhand.doors.mcp.proxy.transports.stdio import MAX_BACKLOG_BYTES
from stayhand.doors.mcp.proxy.wire import MAX_CLIENT_BYTES
from tests.proxy.driver import ALLOW, PAYMENT, code, request_in, text

PARAMS = '"params":{"name":"note","arguments":{}}'


def call(arguments, id=9):
    return f'{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"note","arguments":{arguments}}}}}'


def test_no_spelling_of_a_call_gets_round_the_gate(connect, server, configure):
    configure(ALLOW)
    proxy = connect()
    head = '{"jsonrpc":"2.0","id":9,'
    for line, request_id, cause in [
        ("not json", None, "not valid JSON"),
        (call("{}")[:-3], 9, "not valid JSON"),
        (call('{"a":"?"}').encode().replace(b"?", b"\xff"), 9, "not valid JSON"),
        ("7", None, "JSON object"),
        (call('{"a":NaN}'), 9, "NaN"),
        (call('{"a":1e999}'), 9, "out of range"),
        (call('{"a":1,"a":2}'), 9, "same key twice"),
        (call('{"a":' + "[" * 100_000 + "]" * 100_000 + "}"), 9, "nests too deeply"),
        (call('{"a":"' + "x" * MAX_CLIENT_BYTES + '"}'), 9, "larger than"),
        (call("[1]"), 9, "must be a JSON object"),
        (call('"{}"'), 9, "must be a JSON object"),
        (call("{}", id="null"), None, "id must be"),
        (call("{}", id="true"), None, "id must be"),
        (f"[{call('{}')}]", None, "batches"),
        ('{"jsonrpc":"2.0","method":"tools/call",' + PARAMS + "}", None, "must have an id"),
        (head + '"method":"ping","method":"tools/call",' + PARAMS + "}", 9, "same key twice"),
        (head + '"method":"ping","Method":"tools/call",' + PARAMS + "}", 9, "keys exactly"),
        (head + '"result":{},"METHOD":"tools/call",' + PARAMS + "}", None, "keys exactly"),
        (head + '"method":"Tools/Call ",' + PARAMS + "}", 9, "method exactly"),
        (head + '"method":"tools/call\\u0000x",' + PARAMS + "}", 9, "printable"),
        (head + '"method":["tools/call"],' + PARAMS + "}", 9, "printable"),
        (head + '"method":"tools/call","params":{"name":"look","Name":"note"}}', 9, "params exactly"),
        (head + '"method":"tools/call","params":{"name":"note","argument\u017f":{}}}', 9, "params exactly"),
        (head + '"method":"tools/call","params":["note"]}', 9, "tool's name"),
    ]:
        proxy.write(line)
        assert cause in proxy.reply(request_id)["error"]["message"], line[:200]
    proxy.write(head + f'"method":"ping","params":{{"x":\r{call("{}", id=10)}\r}}}}')
    assert proxy.reply(9)["result"]["echo"]["x"]["id"] == 10
    assert text(proxy.call("look")) == "did look"
    assert len(server.received("tools/call")) == 1 and proxy.heard == []


def test_arguments_past_a_limit_or_outside_the_schema_are_blocked(connect, server, configure):
    configure(ALLOW)
    proxy = connect()
    for tool, arguments, cause in [
        ("note", {"a": "\ud800"}, "lone surrogate"),
        ("note", {"a": "x" * 5_000_000}, "larger than"),
        ("note", {"a": json.loads("[" * 40 + "]" * 40)}, "deeper than"),
        ("no\x1bte", {}, "printable"),
        ("pay", {"to": "ann", "amount": "five"}, "`amount` must be of type number"),
        ("pay", {"to": "ann"}, "`amount` is missing"),
        ("pay", {**PAYMENT, "Amount": 5000}, "only in case"),
    ]:
        reply = proxy.call(tool, arguments)
        assert code(reply) == "BLOCKED" and cause in text(reply), reply
    assert not server.received("tools/call")


def test_a_schema_that_cannot_be_used_asks(connect, server):
    schema = {"$ref": "#/$defs/missing"}
    server.define({"name": "look", "inputSchema": schema, "annotations": {"readOnlyHint": True}})
    assert code(connect("--wait-seconds", 0).call("look")) == "PENDING"


def test_the_server_gets_the_number_that_the_person_saw(connect, server, project):
    proxy = connect()
    proxy.write(call('{"amount":100.00000000000000000001}'))
    request = request_in(project)
    proxy.write('{"jsonrpc":"2.0","id":9,"method":"ping"}')
    assert "still open" in proxy.reply(None)["error"]["message"]
    project.approvals.approve(request["id"])
    proxy.reply(9)
    assert request["args"] == {"amount": 100.0}
    assert '{"amount":100.0}' in (server.folder / "received.jsonl").read_text()


def test_each_call_of_a_batch_meets_the_gate(connect, server):
    proxy = connect("--wait-seconds", 0, version="2025-03-26")
    ping, notice = '{"jsonrpc":"2.0","id":11,"method":"ping"}', '{"jsonrpc":"2.0","method":"vendor/notice"}'
    proxy.write(f"[{call('{}')},{call('{}', 10).replace('note', 'look')},{ping},{notice}]")
    replies = proxy.take(lambda message: isinstance(message, list))
    assert {reply["id"]: code(reply) for reply in replies} == {9: "PENDING", 10: None, 11: None}
    assert not server.effects() and server.received("vendor/notice")


def test_open_requests_are_limited(launch):
    proxy = launch("--", "sh", "-c", "cat >/dev/null; true", version=None)
    sent = [proxy.request("ping") for _ in range(MAX_OPEN_REQUESTS + 1)]
    assert "open already" in proxy.reply(sent[-1])["error"]["message"] and proxy.heard == []


def test_what_a_deaf_server_has_not_read_is_limited(launch):
    proxy = launch("--", "sleep", "60", version=None)
    sent = proxy.request("ping")
    notice = b'{"jsonrpc":"2.0","method":"x"' + b" " * (MAX_BACKLOG_BYTES // 8 + 65536) + b"}"
    for _ in range(8):
        proxy.write(notice)
    assert "stopped reading" in proxy.reply(sent)["error"]["message"]
    assert proxy.process.wait(60) == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_store_blocks_until_there_is_room(connect, server, configure):
    configure(ALLOW)
    proxy = connect()
    proxy.call("look")
    _, hard = resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (1024, hard))
    reply = proxy.call("pay", PAYMENT)
    assert code(reply) == "BLOCKED" and "store" in text(reply).lower() and not server.effects()
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    assert text(proxy.call("pay", PAYMENT)) == "did pay"


def test_a_read_only_store_blocks(connect, server, configure, folder):
    configure(ALLOW)
    first = connect()
    first.call("look")
    first.leave()
    path = folder / ".stayhand" / "store.db"
    with closing(sqlite3.connect(path)) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the log's copy of the header would count
    with open(path, "r+b") as database:
        database.seek(18)  # its write version; a file's mode would not hold root back
        database.write(b"\3")
    reply = connect().call("pay", PAYMENT)
    assert code(reply) == "BLOCKED" and "read-only" in text(reply) and not server.effects()


def test_a_locked_store_blocks_calls_and_holds_up_nothing_else(connect, server, configure, folder):
    configure(ALLOW)
    proxy = connect()
    proxy.call("look")
    with closing(sqlite3.connect(folder / ".stayhand" / "store.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        sent = proxy.start("pay", PAYMENT)
        assert "result" in proxy.ask("ping") and proxy.heard == []
        reply = proxy.reply(sent)
    assert code(reply) == "BLOCKED" and "lock" in text(reply).lower() and not server.effects()
