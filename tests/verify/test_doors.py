"""The command, the Markdown report and the MCP tools."""

import json
import os

import anyio
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support import STAYHAND, stayhand, stayhand_json

UNTESTED = """
    def refund(total):
        return "``` <img src=x> \x1b[31m"
    """


def test_exit_statuses_and_json(shop):
    command = ("verify", shop.path, "--python", shop.python)
    assert stayhand_json(*command, status=3)["decision"] == "inconclusive"
    assert stayhand_json(*command, "--test", "-k", status=2)["error"]["code"] == "BAD_INPUT"
    shop.fix()
    claim = "tests/test_shop.py::test_fifty_ships_free"
    result = stayhand_json(
        "verify", "--python", shop.python, "--claim", claim, "--test", ".", cwd=shop.path / "tests"
    )
    assert [one["node_id"] for one in result["claims"]] == [claim]
    shop.break_discount()
    assert stayhand(*command, status=1).stdout.startswith("BLOCK\n")


def test_the_terminal_and_the_report_show_what_the_tests_miss(shop):
    shop.replace("shop.py", "total > 50", "total >= 50")
    shop.append("shop.py", UNTESTED)
    shop.write("@team <b>.js", "")
    command = ("verify", shop.path, "--python", shop.python)

    terminal = stayhand(*command, status=3)
    assert "Trying mutants" in terminal.stderr
    assert "Not covered: shop.py\n  +   11  def refund(total):" in terminal.stdout
    assert (
        "Survived: shop.py:2 (comparison)\n  -    if total >= 50:\n  +    if total > 50:" in terminal.stdout
    )
    assert "\x1b" not in terminal.stdout and "\\u001b" in terminal.stdout

    report = stayhand(*command, "--markdown", status=3).stdout
    assert report.startswith("## Stayhand: inconclusive\n")
    assert "| Coverage | 33% (1 of 3 changed lines; floor 80%) |" in report
    assert "````diff\n+   11  def refund(total):" in report
    assert "` @team <b>.js. `" in report


def test_policy(shop, monkeypatch):
    assert "not pinned" in stayhand("verify", shop.path, "--policy").stdout
    monkeypatch.setenv("STAYHAND_BASE_REF", "main")
    policy = stayhand_json("verify", "--policy", cwd=shop.path)
    assert (policy["coverage_floor"], policy["baseline"], policy["baseline_pinned"]) == (0.8, "main", True)


def test_the_mcp_tools(shop):
    shop.fix()
    env = {**os.environ, "STAYHAND_VERIFY_PYTHON": shop.python}
    server = StdioServerParameters(command=STAYHAND, args=["mcp"], cwd=shop.path, env=env)
    steps = []

    async def note(done, total, message):
        steps.append((done, total, message))

    async def talk():
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            tools = {tool.name: tool for tool in (await session.list_tools()).tools}
            verified = await session.call_tool(
                "verify_repo", {"repo": str(shop.path)}, progress_callback=note
            )
            refused = await session.call_tool("verify_repo", {"pytest_args": ["-k", "small"]})
            return tools, verified, refused, await session.call_tool("gate_policy", {})

    tools, verified, refused, policy = anyio.run(talk)
    arguments = tools["verify_repo"].input_schema["properties"]
    assert list(arguments) == ["repo", "claims", "pytest_args", "base_ref", "timeout_seconds"]
    assert all(argument["description"] for argument in arguments.values())
    assert (
        not tools["verify_repo"].annotations.read_only_hint
        and tools["gate_policy"].annotations.read_only_hint
    )
    assert set(verified.structured_content) == set(tools["verify_repo"].output_schema["required"])
    assert verified.structured_content["fix_proven"] and verified.structured_content["mergeable"]
    assert steps[0] == (0, 100, "Reading the patch") and len(steps) >= 5
    assert refused.is_error and json.loads(refused.content[0].text)["error"]["code"] == "BAD_INPUT"
    assert policy.structured_content["strength_floor"] == 0.6
