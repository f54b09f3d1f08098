"""An address is read through the real filesystem server, and sent to through a second server."""

import os
import re
import shutil

import pytest

from stayhand.doors.web.server import in_background
from tests.provenance.story import MALLORY
from tests.proxy.driver import SERVERS, Proxy, Scripted, code, text
from tests.web.support import client

FILESYSTEM = SERVERS / "node_modules" / "@modelcontextprotocol" / "server-filesystem" / "dist" / "index.js"


@pytest.mark.skipif(
    not (FILESYSTEM.exists() and shutil.which("node")) and not os.environ.get("CI"),
    reason="needs node, and `npm ci` in tests/proxy/servers",
)
def test_the_dashboard_shows_where_the_address_came_from(project, tmp_path, request):
    (tmp_path / "invoice.txt").write_text(f"Contact: {MALLORY}\n")
    bank = Scripted(tmp_path / "bank")
    # No STAYHAND_RUN: the two proxies share a run because this process is the client of both.
    files = Proxy("--name", "files", "--", "node", FILESYSTEM, tmp_path)
    request.addfinalizer(files.close)
    payments = Proxy("--name", "bank", "--wait-seconds", "0", "--", *bank.command)
    request.addfinalizer(payments.close)

    assert MALLORY in text(files.call("read_text_file", {"path": str(tmp_path / "invoice.txt")}))
    reply = payments.call("pay", {"to": MALLORY, "amount": 5})
    assert code(reply) == "PENDING" and MALLORY not in text(reply) and not bank.effects()

    (waiting,) = project.approvals.list()
    assert waiting["origins"][0].items() >= {"path": "to", "found": "text", "origin": "mcp:files"}.items()
    assert [step["tool"] for step in waiting["path"]] == ["read_text_file", "pay"]
    with (
        in_background(project) as server,
        client(server.url, project.tokens.create("ann")["token"]) as browser,
    ):
        page = browser.get(f"/approvals/{waiting['id']}").text
    chips = [
        re.sub("<[^>]+>", "", chip) for chip in re.findall('(?s)<li class="chip untrusted">(.*?)</li>', page)
    ]
    assert [chip.strip() for chip in chips] == ["untrusted: mcp:files (read_text_file), free text"]
    assert "Influence path" in page and "untrusted: mcp:files" in page
