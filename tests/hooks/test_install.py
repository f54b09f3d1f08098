"""`install`, `uninstall` and `doctor`."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from stayhand.doors.cli.app import run
from stayhand.doors.install import jsonc
from stayhand.doors.install.clients import servers_path
from stayhand.hosts import HOSTS as CLIENTS
from tests.hooks.agent import HOSTS, Agent
from tests.support import STAYHAND

SERVERS = """{
    // the team's servers
    "mcpServers": {
        "git": {"command": "git", "args": ["serve"], "env": {"API_TOKEN": "tok-4f9a8b7c6d5e"}}, // local
        "docs": {"url": "https://docs.example.org/mcp"},
    },
    "theme": "dünkel"
}
"""
CODEX = '# mine\nmodel = "o9"\n\n[mcp_servers.git]\ncommand = "git"  # local\nargs = ["serve"]\n'
THEIR_HOOK = {"matcher": "Edit", "hooks": [{"type": "command", "command": "ruff format"}]}


@pytest.fixture
def cli(capsys, folder):
    def call(*args, status=0):
        assert run([*args, "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return call


def files(*folders):
    return {path: path.read_bytes() for each in folders for path in each.rglob("*") if path.is_file()}


def settle(folder, name):
    """Give a client settings of the person's own, and return its list of servers."""
    client = CLIENTS[name]
    servers = Path(servers_path(client, str(folder)))
    servers.parent.mkdir(parents=True, exist_ok=True)
    if client.hooks:
        (folder / client.hooks.file).parent.mkdir(parents=True, exist_ok=True)
        own = {"hooks": {client.hooks.gates[0]: [THEIR_HOOK]}, "version": 1}
        (folder / client.hooks.file).write_text(json.dumps(own, indent="\t"))
    servers.write_text(CODEX if name == "codex" else SERVERS, encoding="utf-8")
    return servers


def read(path):
    text = path.read_text(encoding="utf-8")
    return tomllib.loads(text) if path.suffix == ".toml" else jsonc.loads(text, "it")


@pytest.mark.parametrize("name", CLIENTS)
def test_install_keeps_the_rest_repeats_safely_and_undoes_exactly(cli, folder, home, name):
    servers = settle(folder, name)
    before = files(folder, home)
    assert cli("install", name, "--dry-run", "--yes")["files"] and files(folder, home) == before

    report = cli("install", name, "--yes")
    assert report["changed"] and "tok-4f9a8b7c6d5e" not in json.dumps(report)
    listed = read(servers)[CLIENTS[name].servers_key]
    assert listed["stayhand"]["args"][:3] == ["mcp", "--which", name]
    assert listed["git"]["args"][0] == "proxy" and listed["git"]["args"][-3:] == ["--", "git", "serve"]
    assert " local\n" in servers.read_text(encoding="utf-8")
    assert (name, "ok") in [(each["name"], each["status"]) for each in cli("doctor")["checks"]]

    installed = files(folder, home)
    assert not cli("install", name, "--yes")["changed"] and files(folder, home) == installed
    assert cli("uninstall", name)["changed"] and files(folder, home) == before
    assert not cli("uninstall", name)["changed"]


@pytest.mark.parametrize("name", HOSTS)
def test_the_installed_command_gates_a_call_and_leaves_no_trace(cli, folder, name):
    cli("install", name)
    client, agent = CLIENTS[name], Agent(folder, name)
    [entry] = read(folder / client.hooks.file)["hooks"][event := client.hooks.gates[0]]
    payload = agent.payload(event, tool_name=agent.shell_tool, tool_input={"command": "rm stayhand.toml"})
    command = entry.get("hooks", [entry])[0]["command"]
    done = subprocess.run(command, shell=True, input=json.dumps(payload), capture_output=True, text=True)
    assert agent.reason(event, json.loads(done.stdout)).startswith("BLOCKED")
    gone = subprocess.run(command.replace(STAYHAND, "/missing"), shell=True, capture_output=True)
    assert entry.get("failClosed") or gone.returncode == 2

    cli("uninstall", name)
    assert sorted(os.listdir(folder)) == [".stayhand", "stayhand.toml"]


def test_claude_desktop(cli, folder):
    servers = settle(folder, "claude-desktop")
    cli("install", "claude-desktop")
    git = read(servers)["mcpServers"]["git"]
    assert git["command"] == STAYHAND and git["env"]["STAYHAND_HOME"] == os.environ["STAYHAND_HOME"]
    assert f"--project {folder} --name git --wait-seconds 45 --desktop-notices" in " ".join(git["args"])
    assert read(servers)["mcpServers"]["stayhand"]["env"]["STAYHAND_NOTIFY_DESKTOP"] == "1"


def test_a_desktop_user_with_no_project_is_told_where_the_rules_go(cli, home, monkeypatch):
    (nowhere := home / "nowhere").mkdir()
    monkeypatch.chdir(nowhere)
    settle(nowhere, "claude-desktop")
    path = os.path.join(os.environ["STAYHAND_HOME"], "default", "stayhand.toml")
    assert path in " ".join(cli("install", "claude-desktop")["notes"])
    checks = {each["name"]: each for each in cli("doctor")["checks"]}
    assert checks["config"]["status"] == "ok" and path in checks["config"]["message"]
    assert "notices" not in checks


def test_the_proxy_is_only_offered(cli, folder):
    servers = settle(folder, "claude")
    assert "add --proxy" in " ".join(cli("install", "claude")["notes"])
    assert not cli("install", "claude", "--yes", "--no-proxy")["changed"]
    assert read(servers)["mcpServers"]["git"]["command"] == "git"


def test_a_proxy_set_up_by_hand_is_left_alone(cli, folder):
    own = {"command": "uvx", "args": ["stayhand", "proxy", "--", "git", "serve"]}
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"git": own}}))
    cli("install", "claude", "--yes")
    cli("uninstall", "claude")
    assert read(folder / ".mcp.json") == {"mcpServers": {"git": own}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding_line_ends_mode_and_link(cli, folder, home, encoding):
    real, saved = home / "mcp.json", SERVERS.replace("\n", "\r\n").encode(encoding)
    real.write_bytes(saved)
    real.chmod(0o640)
    (folder / ".mcp.json").symlink_to(real)
    cli("install", "claude", "--yes")
    assert "stayhand" in (text := real.read_bytes().decode(encoding)) and text.count("\n") == text.count(
        "\r\n"
    )
    cli("uninstall", "claude")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (saved, 0o640)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".mcp.json", '{"mcpServers": '),
        (".mcp.json", '{"mcpServers": []}'),
        (".mcp.json", '{"mcpServers": {"stayhand": {"command": "other"}}}'),
        (".claude/settings.json", "[]"),
        (".claude/settings.json", '{"hooks": {"Stop": {}}}'),
    ],
)
def test_a_file_that_is_not_understood_is_named_and_nothing_is_written(cli, folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    before = files(folder)
    assert name in cli("install", "claude", "--yes", status=2)["error"]["message"]
    assert files(folder) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("claude", STAYHAND, "/moved/stayhand", "is not there"),
        ("claude", '"timeout": 75', '"timeout": 30', "gives up"),
        ("claude", '"*"', '"Bash"', "lacks a hook"),
        ("claude", '"STAYHAND_AGENT"', '"OTHER"', "act as you"),
        ("codex", "hook codex", "hook gemini", "another host"),
        ("gemini", "75000", "75", "gives up"),
        ("cursor", '"failClosed": true', '"failClosed": false', "failClosed"),
    ],
)
def test_doctor_finds_a_fault_and_its_fix_works(cli, folder, name, old, new, said):
    cli("install", name)
    path = folder / CLIENTS[name].hooks.file
    path.write_text(path.read_text().replace(old, new))
    [fault] = [each for each in cli("doctor", status=1)["checks"] if each["status"] == "fault"]
    assert said in fault["message"] and fault["fix"] == f"Run: stayhand install {name}"
    cli("install", name)
    assert cli("doctor")["ok"]


def test_doctor_checks_the_rest_and_writes_nothing(cli, folder, project, git):
    assert cli("doctor")["ok"] and not (folder / ".stayhand").exists()
    project.tasks.add("A first write")
    project.keys.protect("a long passphrase")
    cli("install", "claude")
    (folder / ".claude/settings.local.json").write_text('{"disableAllHooks": true}')
    (folder / ".stayhand").chmod(0o755)
    (folder / "stayhand.toml").write_text("[[rule]]\ndecison = 'ask'")
    git("add", "--force", ".stayhand/identity.json")
    faults = {
        each["name"]: each["fix"] for each in cli("doctor", status=1)["checks"] if each["status"] == "fault"
    }
    assert faults.keys() == {"config", "keys", "permissions", "git", "claude"}
    assert "decision" in faults["config"] and "key enroll claude" in faults["keys"]


@pytest.mark.parametrize("name", HOSTS)
def test_find_cannot_delete_a_hosts_hooks(cli, folder, name):
    cli("install", name)
    pattern = os.path.basename(CLIENTS[name].hooks.file)[:4] + "*"
    assert Agent(folder, name).shell(f"find . -name '{pattern}' -delete").startswith("BLOCKED")
