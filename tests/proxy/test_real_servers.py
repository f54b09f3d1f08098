"""The official client, through the proxy, against real servers."""

import subprocess
import sys

import anyio
import pytest
from mcp import MCPError, types

from tests.proxy.driver import ALLOW, SERVERS, elicit, lines_of, official, outcomes, request_in
from tests.support import BIN, stayhand, until

pytestmark = pytest.mark.anyio


async def approved(client, project, tool, arguments):
    """Make a call, and approve it from another process. Returns its result and its request."""
    seen = {}

    def approve():
        seen.update(request_in(project))
        stayhand("approvals", "approve", seen["id"], "--yes")

    async with anyio.create_task_group() as group:
        group.start_soon(anyio.to_thread.run_sync, approve)
        result = await client.call_tool(tool, arguments)
    return result, seen


async def test_git_status_passes_and_a_commit_waits_and_is_made_once(project, configure, tmp_path):
    configure("[tools.git_commit]\nask = true")
    repo = tmp_path / "repo"

    def git(*args):
        return subprocess.check_output(["git", "-C", repo, *args], text=True)

    repo.mkdir()
    git("init", "-q")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    git("commit", "-q", "--allow-empty", "-m", "First")
    (repo / "a.txt").write_text("a")
    git("add", "a.txt")
    async with official(BIN / "mcp-server-git", proxy=["--which", "coder"]) as client:
        status = await client.call_tool("git_status", {"repo_path": str(repo)})
        assert "a.txt" in status.content[0].text and not project.approvals.list()
        arguments = {"repo_path": str(repo), "message": "Add a"}
        result, request = await approved(client, project, "git_commit", arguments)
    assert not result.is_error and request["args"] == arguments
    assert request["server"].startswith("mcp-server-git-")
    assert git("log", "--format=%s").splitlines() == ["Add a", "First"]
    stayhand("record", "verify")


async def test_the_filesystem_server_writes_only_once_approved(project, configure, npm_server, tmp_path):
    configure('[tools.write_file]\nstake = "high"')
    (tmp_path / "in.txt").write_text("héllo\n")
    async with official(*npm_server("filesystem", tmp_path), proxy=["--wait-seconds", "0"]) as client:
        read = await client.call_tool("read_text_file", {"path": str(tmp_path / "in.txt")})
        assert read.content[0].text == "héllo\n"
        arguments = {"path": str(tmp_path / "out.txt"), "content": "x"}
        pending = await client.call_tool("write_file", arguments)
        assert pending.is_error and not (tmp_path / "out.txt").exists()
        project.approvals.approve(pending.meta["stayhand/requestId"])
        assert not (await client.call_tool("write_file", arguments)).is_error
    assert (tmp_path / "out.txt").read_text() == "x"


async def sample(context, params):
    return types.CreateMessageResult(role="assistant", model="m", content=types.TextContent(text="sampled"))


async def test_the_everything_server_looks_the_same_through_the_proxy(configure, npm_server):
    configure(ALLOW)

    async def tour(**options):
        steps = []

        async def progress(done, total, message):
            steps.append((done, total))

        async with official(
            *npm_server("everything", "stdio"), sampling_callback=sample, **options
        ) as client:
            resources = await client.list_resources()
            seen = [
                resources,
                await client.read_resource(resources.resources[0].uri),
                await client.list_resource_templates(),
                await client.list_prompts(),
                await client.get_prompt("args-prompt", {"city": "Oslo"}),
                await client.call_tool("get-tiny-image", {}),
                await client.call_tool("get-structured-content", {"location": "Chicago"}),
                await client.call_tool(
                    "trigger-long-running-operation",
                    {"duration": 0.2, "steps": 2},
                    progress_callback=progress,
                ),
                await client.list_tools(),
                await client.call_tool("trigger-sampling-request", {"prompt": "hi"}),
            ]
        assert "sampled" in seen[-1].content[0].text and steps[0] == (1, 2)
        return [each.model_dump() for each in seen]

    assert await tour(proxy=[]) == await tour()


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_an_sdk_server_asks_for_input_within_one_approval(project, tmp_path, mode):
    ledger = tmp_path / "ledger"
    command = (sys.executable, SERVERS / "bank.py", ledger)
    async with official(*command, proxy=[], mode=mode, elicitation_callback=elicit) as client:
        result, _ = await approved(client, project, "close_account", {"account": "a1"})
        assert result.content[0].text == "closed"
        crashed, _ = await approved(client, project, "pay", {"to": "crash", "amount": 1})
        assert crashed.meta["stayhand/code"] == "OUTCOME_UNKNOWN"
    assert lines_of(ledger) == [{"closed": "a1", "reason": "moving"}, {"to": "crash", "amount": 1}]
    assert outcomes(project, "close_account") == ["completed"]


async def test_a_write_that_outlasts_the_clients_timeout_is_collected_by_its_retry(
    configure, project, tmp_path
):
    configure(ALLOW)
    ledger, payment = tmp_path / "ledger", {"to": "slow", "amount": 1}
    async with official(
        sys.executable, SERVERS / "bank.py", ledger, proxy=["--call-seconds", "60"]
    ) as client:
        await client.call_tool("balance", {"account": "a1"})
        with pytest.raises(MCPError, match="timed out"):
            await client.call_tool("pay", payment, read_timeout_seconds=6)
        while "to get its result" not in (early := await client.call_tool("pay", payment)).content[0].text:
            assert early.meta["stayhand/code"] == "DUPLICATE_CALL"
        (tmp_path / "go").touch()
        until(lambda: outcomes(project) == ["completed"])
        assert (await client.call_tool("pay", payment)).content[0].text == "paid slow"
    assert lines_of(ledger) == [payment]
