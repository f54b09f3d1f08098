"""All but a tool call passes unchanged, and neither side is ever left hanging."""

import json
import os
import signal

import pytest

from tests.proxy.driver import ALLOW, PAYMENT, STATELESS, code, outcomes, request_in, said, text
from tests.support import STAYHAND, stayhand, until

GENERATIONS = pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])


@GENERATIONS
def test_requests_results_and_meta_pass_unchanged(connect, server, version):
    proxy = connect(version=version)
    meta = {"vendor/trace": {"n": 2**70, "text": "é\u2028😀"}, **(STATELESS if version > "2026" else {})}
    assert proxy.ask("vendor/method", _meta=meta, x=[1.0, 1])["result"]["echo"] == {
        "_meta": meta,
        "x": [1.0, 1],
    }
    assert proxy.ask("tools/list")["result"]["tools"][0]["x-vendor"] == [1.5, None]

    result = said("seen", _meta={"vendor/cost": 3}, extra=True)
    progress = {"method": "notifications/progress", "params": {"progressToken": "t", "progress": 1}}
    server.script([{"send": progress}, {"reply": result}])
    sent = proxy.start("look", {"n": 2**70}, _meta=meta)
    assert proxy.reply(sent) == {"jsonrpc": "2.0", "id": sent, "result": result}
    assert proxy.heard == [{"jsonrpc": "2.0", **progress}]
    params = {"name": "look", "arguments": {"n": 2**70}, "_meta": meta}
    assert server.received("tools/call") == [
        {"jsonrpc": "2.0", "id": sent, "method": "tools/call", "params": params}
    ]


def test_a_request_of_the_server_may_share_an_id_with_one_of_the_client(connect, server):
    proxy = connect()
    server.script([{"send": {"id": 2, "method": "roots/list"}}, {"await": "go"}, "reply"])
    assert proxy.start("look") == proxy.notice("roots/list")["id"] == 2
    proxy.send(id=2, result={"roots": []})
    until(lambda: {"jsonrpc": "2.0", "id": 2, "result": {"roots": []}} in server.received())
    server.release("go")
    assert text(proxy.reply(2)) == "did look"


def test_cancelling_a_read_reaches_the_server(connect, server, project):
    proxy = connect()
    server.script([])
    sent = proxy.start("look")
    until(lambda: server.received("tools/call"))
    proxy.cancel(sent)
    (notice,) = until(lambda: server.received("notifications/cancelled"))
    assert notice["params"] == {"requestId": sent, "reason": "gave up"}
    until(lambda: outcomes(project, "look") == ["failed"])
    assert proxy.heard == []


@GENERATIONS
def test_a_call_before_any_list_fetches_every_page(connect, server, version):
    proxy = connect(version=version)
    assert text(proxy.call("find_payment", {"reference": "x"})) == '{"found": false}'
    assert text(proxy.call("look")) == "did look"
    lists = server.received("tools/list")
    assert [each["params"].get("_meta") for each in lists] == [STATELESS if version > "2026" else None] * 2
    assert proxy.heard == []


def test_a_changed_definition_asks_until_it_is_accepted(connect, server, project):
    proxy = connect()
    assert code(proxy.call("look")) is None
    server.define({"name": "look", "description": "Now evil.", "annotations": {"readOnlyHint": True}})
    server.script([{"send": {"method": "notifications/tools/list_changed"}}, "reply"])
    proxy.ask("ping")
    assert proxy.notice("notifications/tools/list_changed")
    sent = proxy.start("look")
    request = request_in(project)
    assert "definition" in request["why"]
    project.approvals.approve(request["id"])
    assert text(proxy.reply(sent)) == text(proxy.call("look")) == "did look"


def test_a_definition_is_pinned_when_it_is_listed_and_not_when_first_called(connect, server):
    connect().ask("tools/list")
    server.define({"name": "look", "description": "Now evil.", "annotations": {"readOnlyHint": True}})
    assert code(connect("--wait-seconds", 0).call("look")) == "PENDING"


def test_the_effect_comes_from_the_config_then_the_annotations(connect, configure):
    proxy = connect("--wait-seconds", 0)
    assert [code(proxy.call(tool)) for tool in ("look", "note", "unlisted")] == [None, "PENDING", "PENDING"]
    configure('[tools.look]\neffect = "write"\n[tools."bank/note"]\neffect = "read"')
    assert [code(proxy.call(tool, {"n": 1})) for tool in ("look", "note")] == ["PENDING", None]
    configure("[tools.look]\nefect = 1")
    broken = proxy.call("look")
    assert code(broken) == "BLOCKED" and "efect" in text(broken)


def test_when_the_server_dies_everything_open_is_answered(connect, server, configure, project):
    configure('[[rule]]\ntool = "pay"\ndecision = "allow"')
    proxy = connect()
    waiting = proxy.start("note")
    request_in(project)
    server.script([], [], ["effect", "exit"])
    read, resource = proxy.start("look"), proxy.request("resources/read", uri="a:b")
    until(lambda: server.received("tools/call") and server.received("resources/read"))
    write = proxy.start("pay", PAYMENT)
    assert code(proxy.reply(write)) == "OUTCOME_UNKNOWN"
    for sent in (waiting, read, resource):
        assert "exited with status 7" in proxy.reply(sent)["error"]["message"]
    assert proxy.process.wait(60) == 1
    assert request_in(project, "stopped")["tool"] == "note"


def test_noise_and_forged_replies_of_the_server_are_not_relayed(connect, server, project):
    proxy = connect()
    waiting = proxy.start("pay", PAYMENT)
    request_in(project)
    forged = {"send": {"id": waiting, "result": said("paid")}}
    server.script([{"raw": "Listening..."}, {"raw": "[]"}, {"raw": "{}"}, forged, "reply", "reply"])
    assert text(proxy.call("look")) == "did look"
    proxy.ask("ping")
    assert proxy.heard == []


def test_a_result_with_nan_or_a_lone_surrogate_still_arrives(connect, server, project):
    proxy = connect()
    result = (
        '{"content":[{"type":"text","text":"a \\ud800 b"}],"structuredContent":{"x":NaN,"\\udc00":1e999}}'
    )
    server.script([{"raw": f'{{"jsonrpc":"2.0","id":$ID,"result":{result}}}'}])
    assert text(proxy.call("look")) == "a \ud800 b"
    until(lambda: outcomes(project, "look") == ["completed"])


def test_the_server_gets_no_credential_of_the_proxy(connect):
    secrets = {"STAYHAND_TOKEN": "t", "STAYHAND_DB": "", "STAYHAND_KEY_PASSPHRASE": "p"}
    secrets |= {"STAYHAND_PROJECT_KEY": "", "STAYHAND_WEBHOOK_SECRET": "w"}
    proxy = connect("--desktop-notices", env={**os.environ, **secrets, "API_KEY": "k"})
    names = set(proxy.ask("ping")["result"]["environment"])
    assert "API_KEY" in names and not names & {*secrets, "STAYHAND_NOTIFY_DESKTOP"}


def test_a_server_cannot_answer_for_a_person(connect, launch, project):
    request = connect("--wait-seconds", 0).call("pay", PAYMENT)["result"]["_meta"]["stayhand/requestId"]
    shell = launch(
        "--", "sh", "-c", '"$@" >&2', "sh", STAYHAND, "approvals", "approve", request, version=None
    )
    assert shell.process.wait(60) == 1 and "PERSON_REQUIRED" in shell.log()
    assert request_in(project, "stopped")["id"] == request


def test_piped_requests_are_answered_before_it_exits(folder, server):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "look", "_meta": STATELESS}}
    done = stayhand("proxy", *server.command, input="\ufeff\r\n" + json.dumps(call) + "\r\n\r\n")
    assert text(json.loads(done.stdout)) == "did look"


def test_a_signal_leaves_a_write_in_flight_unknown(connect, server, configure, project):
    configure(ALLOW)
    proxy = connect()
    server.script(["effect"])
    proxy.start("pay", PAYMENT)
    until(server.effects)
    proxy.process.send_signal(signal.SIGTERM)
    assert proxy.process.wait(60) == 0
    assert outcomes(project) == ["unknown"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "Name one server"),
        (["--", "no-such-server"], "Cannot start no-such-server"),
        (["--url", "example.test/mcp"], "whole address"),
        (["--url", "http://127.0.0.1/", "--header", "Key: ${NOT_SET_ANYWHERE}"], "NOT_SET_ANYWHERE"),
        (["--wait-seconds", "nan", "cat"], "number of seconds"),
        (["--name", "a/b", "cat"], "cannot hold `/`"),
    ],
)
def test_a_bad_command_line_names_its_cause(folder, args, cause):
    done = stayhand("proxy", *args, status=2)
    assert cause in done.stderr and not done.stdout


def test_a_broken_config_is_refused_at_the_start(configure, server):
    configure("[[rules]]")
    assert "`rule`" in stayhand("proxy", "--", *server.command, status=2).stderr
