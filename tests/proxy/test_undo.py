"""Undo for the real filesystem server behind the proxy."""

import pytest

from tests.proxy.driver import official

pytestmark = pytest.mark.anyio


async def test_what_the_server_writes_over_is_saved(project, folder, configure, npm_server):
    configure("[undo]\nmax_copy_mb = 1")
    (folder / "todo.md").write_text("[ ] expenses\n")
    (folder / "plan.md").write_text("Book a venue for the offsite in March.\n")
    (folder / "big.md").write_bytes(b"x" * (2 << 20))
    async with official(*npm_server("filesystem", folder), proxy=["--wait-seconds", "0"]) as client:

        async def code(tool, **args):
            result = await client.call_tool(tool, args)
            return (result.meta or {}).get("stayhand/code", "failed" if result.is_error else None)

        assert await code("list_directory", path=str(folder)) is None
        assert await code("read_text_file", path=str(folder / "plan.md")) is None
        assert await code("write_file", path=str(folder / "new.md"), content="New.") is None
        assert project.undo.list() == []
        edits = [{"oldText": "[ ]", "newText": "[x]"}]
        assert await code("edit_file", path=str(folder / "todo.md"), edits=edits) is None
        assert await code("write_file", path="plan.md", content="Nothing.") is None
        assert await code("write_file", path=str(folder / "big.md"), content="Nothing.") == "PENDING"
        assert await code("write_file", path=str(folder / "stayhand.toml"), content="") == "BLOCKED"
    assert "no-copy" in project.approvals.list()[0]["atStake"]
    assert (folder / "plan.md").read_text() == "Nothing."
    assert [copy["files"] for copy in project.undo.list()] == [["plan.md"], ["todo.md"]]
    for copy in project.undo.list():
        project.undo.restore(copy["id"])
    assert (folder / "todo.md").read_text() == "[ ] expenses\n"
    assert (folder / "plan.md").read_text().startswith("Book a venue")
