"""A server's default name, and the run that the proxies of one client share."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from stayhand.doors.mcp.proxy.identity import name_for_command, name_for_url
from tests.support import BIN, STAYHAND

FILESYSTEM = "@modelcontextprotocol/server-filesystem"


@pytest.mark.parametrize(
    ("command", "stem"),
    [
        ("uvx mcp-server-git --repository /r", "mcp-server-git"),
        ("uvx --from git+https://example.com/x.git notes-mcp", "notes-mcp"),
        (f"npx -y {FILESYSTEM}@latest /r", "server-filesystem"),
        ("python3.12 -m mail_server", "mail_server"),
        ("docker run -i --rm -e TOKEN mcp/github", "github"),
        ("env TOKEN=hunter2 node /opt/mail.js", "mail"),
    ],
)
def test_the_default_name_starts_with_the_servers_program(command, stem):
    assert name_for_command(command.split()).rpartition("-")[0] == stem


def test_the_name_outlasts_an_upgrade_and_tells_servers_apart(tmp_path, monkeypatch):
    def name(command):
        return name_for_command(command.split())

    assert name(f"npx {FILESYSTEM}@1.2.0 /a") == name(f"npx {FILESYSTEM} /a") != name(f"npx {FILESYSTEM} /b")
    here = name("python server.py")
    monkeypatch.chdir(tmp_path)
    assert name("python server.py") == name(f"python {tmp_path}/server.py") != here
    urls = ["https://example.com/a", "https://example.com/b", "https://example.com:8443/a"]
    assert len(set(map(name_for_url, urls))) == 3 and name_for_url(urls[0] + "/") == name_for_url(urls[0])


def runs_of(project):
    return {operation["run"] for operation in project.operations.list()}


@pytest.mark.parametrize("launcher", ["sh", "uv", "npx"])
def test_proxies_of_one_client_share_a_run_through_a_launcher(connect, project, folder, launcher):
    if launcher == "npx" and not shutil.which("npx") and not os.environ.get("CI"):
        pytest.skip("needs npx")
    wrapper = {
        "sh": ["sh", "-c", '"$@"; true', "sh", STAYHAND],
        "uv": [str(BIN / "uv"), "run", "--offline", "--no-project", "--python", sys.executable, STAYHAND],
        "npx": ["npx", "--offline", "--no", "--", "stayhand"],
    }[launcher]
    (folder / "package.json").write_text("{}")
    (folder / "node_modules" / ".bin").mkdir(parents=True)
    (folder / "node_modules" / ".bin" / "stayhand").symlink_to(STAYHAND)
    for proxy in (connect(), connect("--name", "mail", program=wrapper)):
        proxy.call("look")
        proxy.leave()
    assert len(project.operations.list()) == 2 and len(runs_of(project)) == 1


def test_another_client_has_another_run_unless_one_is_named(connect, project, server):
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "look"}})
    client = "import subprocess, sys; subprocess.run(sys.argv[2:], input=sys.argv[1], text=True)"
    command = [sys.executable, "-c", client, call, STAYHAND, "proxy", *server.command]
    connect().call("look")
    for environment in ({}, {"STAYHAND_RUN": "night-shift"}):
        subprocess.run(command, env={**os.environ, **environment}, stdout=subprocess.DEVNULL, check=True)
    assert len(runs_of(project)) == 3 and "night-shift" in runs_of(project)
