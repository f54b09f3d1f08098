"""The framing, fuzzed: whatever either side writes, nothing gets round the gate and nobody is left waiting."""

import io
import json
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.transports.events import EventReader
from tests.proxy.driver import ALLOW, PAYMENT, outcomes, said, text
from tests.support import until

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
CALL = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "pay", "arguments": PAYMENT}}
PIECES = [
    *(bytes([byte]) for byte in b'{}[]",:\\\r\n\t\0\xff -0'),
    *(b"\xef\xbb\xbf", "\u2028".encode(), b"\\ud800", b"\\u0063", b"NaN", b"1e999", b"9" * 5000, b"[" * 2000),
    *(b'"id":1,', b'"method":"ping",', b'"result":{},', b'"Method":"tools/call",', b'"name":"look",'),
]
ODD = [None, True, 0, -1.5, 2**64, "", "\ud800", "text", [], [None], {}, {"type": []}, [[["x"]]], {"text": 1}]
WORDS = ["result", "error", "content", "text", "isError", "structuredContent", "_meta", "code", "task"]


def garbled(chance, line):
    for _ in range(chance.randint(1, 3)):
        place = chance.randrange(len(line) + 1)
        line = line[:place] + chance.choice([b"", *PIECES]) + line[place + chance.choice([0, 0, 1, 5]) :]
    return line


def reshaped(chance, value):
    """The value, with some parts of it replaced by others of the wrong kind."""
    if chance.random() < 0.15:
        return chance.choice(ODD)
    if isinstance(value, dict):
        extra = {chance.choice(WORDS): chance.choice(ODD)} if chance.random() < 0.2 else {}
        return {**{key: reshaped(chance, item) for key, item in value.items()}, **extra}
    return [reshaped(chance, item) for item in value] if isinstance(value, list) else value


def test_no_garbled_call_reaches_the_server_unjudged(connect, server, configure):
    configure('[[rule]]\ndecision = "block"')
    proxy, chance = connect(version="2025-03-26"), random.Random(1)
    for number in range(100, 1600):
        message = {**CALL, "id": number}
        message = [message] if number % 5 == 0 else message
        line = json.dumps(reshaped(chance, message) if number % 2 else message).encode()
        proxy.write(line if number % 2 else garbled(chance, line))
        if number % 100 == 0:
            assert "result" in proxy.ask("ping")
    assert proxy.leave() == 0
    # The server reads with another parser's habits, and has logged whatever it took for a message.
    assert not [each for each in server.received() if wire.fold(each.get("method", "")) == "toolscall"]
    assert not server.effects()
    assert sum("BLOCKED" in str(reply) for reply in proxy.heard) > 100


def test_every_misshapen_reply_ends_its_call_with_an_outcome(connect, server, configure, project):
    configure(ALLOW + '[tools."*"]\nerror_contract = "common"\nattempts = 1')
    server.define({"name": "note", "outputSchema": {"type": "object", "required": ["n"]}})
    proxy, chance = connect(), random.Random(2)
    result = said('{"ok": true}', structuredContent={"n": [1]}, _meta={})
    result["content"].append({"type": "resource", "resource": {"uri": "a:b", "text": "c"}})
    replies = [
        {"result": result},
        {"result": said("no", isError=True)},
        {"error": {"code": 1, "message": "x"}},
    ]
    for number in range(240):
        ((key, value),) = chance.choice(replies).items()
        body = json.dumps(reshaped(chance, value)).replace("-1.5", chance.choice(["NaN", "1e999"]))
        line = f'{{"jsonrpc":"2.0","id":$ID,"{key}":{body}}}'
        server.script([{"raw": f"[{line}]" if number % 7 == 0 else line}])
        if number % 4 == 0:
            assert proxy.ask(chance.choice(["resources/read", "prompts/get", "tasks/get"]))
        else:
            assert proxy.call(chance.choice(["look", "note"]), {"to": f"payee{number}"})
    until(lambda: "running" not in outcomes(project, "note") + outcomes(project, "look"))
    assert text(proxy.call("look")) == "did look"


def test_a_reply_nested_to_any_depth_is_answered(connect, server):
    proxy = connect()
    for depth in (100, 400, 900, 985, 1400, 9000, 100_000):
        nested = "[" * depth + "]" * depth
        for result in (f'{{"structuredContent":{{"a":{nested}}}}}', json.dumps(said(nested))):
            server.script([{"raw": f'{{"jsonrpc":"2.0","id":$ID,"result":{result}}}'}], ["reply"])
            assert proxy.call("look")


@seeded
@given(st.lists(st.sampled_from(PIECES[:20]) | st.binary(max_size=30), max_size=20).map(b"".join))
def test_a_line_is_read_whole_or_marked_as_too_long(data):
    lines = [
        line for line in data.split(b"\n") if len(line) > 16 or line.removeprefix(b"\xef\xbb\xbf").strip()
    ]
    for line, read in zip(lines, wire.read_lines(io.BytesIO(data), 16), strict=True):
        assert isinstance(read, wire.Oversized) == (len(line) > 16)
        assert len(line) > 16 or read == line.removeprefix(b"\xef\xbb\xbf").strip()


@seeded
@given(st.lists(st.text(), max_size=4), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 40))
def test_events_are_the_same_however_the_stream_is_cut(values, ending, size):
    bodies = [json.dumps([value], ensure_ascii=False) for value in values]
    events = (f": ping\nevent: other\ndata: 0\n\nid: {n}\ndata: {body}\n\n" for n, body in enumerate(bodies))
    stream = ("\ufeff" + "".join(events) + "id: cut\ndata: [").replace("\n", ending).encode()
    reader = EventReader()
    read = [data for at in range(0, len(stream), size) for data in reader.feed(stream[at : at + size])]
    assert read == [body.encode() for body in bodies]
    assert reader.last_id == (str(len(values) - 1) if values else None)
