"""The MCP server, as a real process, through the official client on both generations of the protocol."""

import json
import os

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp_types import Implementation, ListRootsResult, Root

from stayhand import Project
from tests.support import STAYHAND, until
from tests.tasks.support import BOT, add, head, on_sqlite, the_request

pytestmark = [on_sqlite, pytest.mark.parametrize("mode", ["legacy", "auto"])]

READS = {"guard", "list_tasks", "focus", "audit_timeline", "limits_show", "limits_check", "gate_policy"}
WRITES = {"task_transition", "create_task", "claim_task", "park_task", "limits_set", "limits_clear"}


def connect(mode, act, *args, cwd=None, **options):
    async def session():
        server = StdioServerParameters(command=STAYHAND, args=["mcp", *args], env=dict(os.environ), cwd=cwd)
        name = Implementation(name="Claude Desktop", version="1")
        async with Client(server, mode=mode, client_info=name, **options) as client:
            assert (client.protocol_version >= "2026-07-28") == (mode == "auto")

            async def call(tool, is_error=False, progress=None, **arguments):
                result = await client.call_tool(tool, arguments, progress_callback=progress)
                assert result.is_error == is_error, result
                if result.structured_content is not None:
                    assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            await act(call, client)

    anyio.run(session)


async def check_definitions(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools.keys() == READS | WRITES | {"verify_repo"}
    for name, tool in tools.items():
        assert tool.description and tool.output_schema["type"] == "object"
        assert all(argument["description"] for argument in tool.input_schema.get("properties", {}).values())
        assert name == "verify_repo" or tool.annotations.read_only_hint == (name in READS)
    assert tools["guard"].input_schema["properties"].keys() == {
        "id",
        "action",
        "note",
        "reason",
        "feedback",
        "which",
    }
    assert "which" not in tools["task_transition"].input_schema["properties"]


def test_a_connection_works_the_board_as_its_own_agent(project, mode):
    project.limits.set(max_pending=3, enforce=True)
    add(project, draft=True, actor=BOT._replace(which="claude-desktop", run="an earlier run"))

    async def act(call, client):
        await check_definitions(client)
        before = head(project)
        assert (await call("guard", id="tsk_none", action="start"))["code"] == "UNKNOWN_TASK"
        assert (await call("task_transition", id="tsk_none", action="start"))["code"] == "UNKNOWN_TASK"
        assert [run["thisSession"] for run in (await call("focus"))["runs"]] == [False]
        assert head(project) == before

        id = (await call("create_task", title="Parent", labels=["a"]))["id"]
        child = await call("create_task", title="Child", parentId=id)
        assert (await call("create_task", title="Too many"))["code"] == "GUARD_EXCEEDED"
        assert (await call("limits_check", parentId=id))["passed"] is False
        assert (await call("limits_set", maxPending=9))["code"] == "PERSON_REQUIRED"
        assert (await call("limits_set", scope=f"parent:{id}", maxDepth=1, enforce=True))["maxDepth"] == 1
        assert len((await call("limits_show"))["limits"]) == 2
        assert (await call("limits_clear", scope=f"parent:{id}"))["cleared"] == [f"parent:{id}"]

        assert [task["id"] for task in (await call("list_tasks", ready=True))["tasks"]] == [child["id"]]
        assert (await call("claim_task"))["id"] == (await call("claim_task", id=child["id"]))["id"]
        await call("task_transition", id=child["id"], action="submit_review")
        move = {"id": child["id"], "action": "approve", "note": "Fine"}
        simulated = await call("guard", which="reviewer", **move)
        assert (simulated["to"], simulated["focus"]["which"]) == ("DONE", "reviewer")
        dry, real = await call("guard", **move), await call("task_transition", which="reviewer", **move)
        assert (real["code"], real["message"]) == ("SELF_APPROVAL", dry["message"])
        assert [run["thisSession"] for run in dry["focus"]["runs"]] == [True, False]
        events = (await call("audit_timeline", id=child["id"]))["events"]
        assert {(event["which"], event["run"]) for event in events} == {
            ("claude-desktop", dry["focus"]["runs"][0]["id"])
        }

        assert "parentId" in (await call("create_task", True, title="T", parent=id))["error"]["message"]
        await call("create_task", True, title=" ")
        await call("limits_set", True, maxPending=True)
        await call("list_tasks", True, ready=True, state="DONE")

    connect(mode, act)
    until(lambda: [run["id"] for run in project.runs.list(open=True)] == ["an earlier run"])
    assert project.record.verify()["ok"]


def test_a_proof_waits_for_a_person_and_roots_are_the_workspace(project, folder, tmp_path, mode):
    (second := tmp_path / "second project").mkdir()
    with Project(second) as other:
        there = add(other)
    marker, progress = tmp_path / "ran", []

    async def roots(context):
        return ListRootsResult(
            roots=[Root(uri=each.as_uri()) for each in (folder, second, tmp_path / "gone")]
        )

    async def follow(done, total, message):
        progress.append(message)

    async def act(call, client):
        assert (await call("task_transition", id=there, action="start"))["claim"]["holder"] == "builder"
        message = (await call("guard", id="tsk_none", action="start"))["message"]
        assert str(folder) in message and str(second) in message

        id = (await call("create_task", title="Checked", proof=f"touch '{marker}'"))["id"]
        await call("claim_task", id=id)
        finish = {"id": id, "action": "complete", "note": "Done"}
        assert (await call("task_transition", **finish))["code"] == "PROOF_REQUIRED"
        request = the_request(project, "proof")["id"]
        assert (await call("park_task", id=id, request=request))["state"] == "BLOCKED"
        project.approvals.approve(request)
        assert (await call("claim_task"))["id"] == id
        assert (await call("guard", **finish))["code"] == "PROOF_REQUIRED" and not marker.exists()
        done = await call("task_transition", progress=follow, **finish)
        assert (done["state"], done["completion"]["label"]) == ("DONE", "command passed")
        assert marker.exists() and progress

    connect(mode, act, "--which", "builder", cwd=tmp_path, list_roots_callback=roots)
