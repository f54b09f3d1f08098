"""`install`, `uninstall` and `doctor`."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
import tomlkit

from stayhand import Project
from stayhand.doors.cli.app import run
from stayhand.doors.install import jsonc
from stayhand.doors.install.clients import servers_path
from stayhand.hosts import HOSTS as CLIENTS
from tests.hooks.agent import HOSTS, Agent
from tests.support import STAYHAND, stayhand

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
        ("claude", '"onFailure"', '"if": "Bash(git *)", "onFailure"', "lacks a hook"),
        ("claude", '"onFailure"', '"asyncRewake": true, "onFailure"', "async"),
        ("copilot", '"timeout": 75', '"timeoutSec": 30', "gives up"),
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


@pytest.mark.parametrize(
    ("name", "entry", "header"),
    [
        ("claude", {"type": "http", "url": "URL", "headers": {"X-Key": "key-4f9a8b7c6d5e"}}, "X-Key: $"),
        ("gemini", {"httpUrl": "URL", "timeout": 5000}, None),
        ("codex", {"url": "URL", "bearer_token_env_var": "DOCS_TOKEN"}, "Authorization: Bearer $DOCS_TOKEN"),
    ],
)
def test_a_server_at_a_url_goes_behind_the_proxy_and_comes_back(cli, folder, name, entry, header):
    url, key = "https://docs.example.org/mcp", CLIENTS[name].servers_key
    servers = {
        "docs": {field: url if value == "URL" else value for field, value in entry.items()},
        "old": {"url": "https://old.example.org/sse"},
        "own": {"url": "https://own.example.org/mcp", "oauth": {"clientId": "x"}},
    }
    path = settle(folder, name)
    path.write_text((tomlkit if name == "codex" else json).dumps({key: servers}))
    report = cli("install", name, "--yes")
    wrapped = read(path)[key]
    args = " ".join(wrapped["docs"]["args"])
    assert f"--url {url}" in args and "key-4f9a" not in args + json.dumps(report)
    assert header in args if header else f"stayhand login {url}" in " ".join(report["notes"])
    assert (wrapped["old"], wrapped["own"]) == (servers["old"], servers["own"])
    assert not cli("install", name, "--yes")["changed"] and cli("doctor")["ok"]
    cli("uninstall", name)
    assert read(path) == {key: servers}


def test_a_server_with_its_own_folder_and_its_arguments_in_its_command(cli, folder, tmp_path):
    (tmp_path / "serve").touch(0o755)
    servers = {"mcpServers": {"s": {"command": "./serve --fast", "cwd": str(tmp_path)}}}
    (path := settle(folder, "cursor")).write_text(json.dumps(servers))
    cli("install", "cursor", "--yes")
    assert f"--project {folder} " in " ".join(read(path)["mcpServers"]["s"]["args"]) and cli("doctor")["ok"]
    cli("uninstall", "cursor")
    assert read(path) == servers


def commands_for(folder, name, event):
    entries = read(folder / CLIENTS[name].hooks.file)["hooks"][event]
    return [handler for entry in entries for handler in entry.get("hooks", [entry])]


def test_claudes_hook_reads_an_event_that_cursor_appends_as_a_here_document(cli, folder):
    cli("install", "claude")
    [handler] = commands_for(folder, "claude", "PreToolUse")
    call = {"tool_name": "Shell", "tool_input": {"command": "ls"}, "cursor_version": "3.0"}
    event = json.dumps(Agent(folder, "cursor").payload("preToolUse", **call))
    script = f"{handler['command']} <<'EOF'\n{event}\nEOF"
    done = subprocess.run(script, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "{}\n")


def test_copilot_runs_claudes_hook_until_it_has_its_own_and_leaves_claudes_files_alone(cli, folder):
    cli("install", "claude")
    claudes = files(folder)
    call = {"tool_name": "Bash", "tool_input": {"command": "rm stayhand.toml"}}
    event = json.dumps(Agent(folder, "copilot").payload("PreToolUse", **call))
    assert json.loads(stayhand("hook", "claude", input=event).stdout)["permissionDecision"] == "deny"
    cli("install", "copilot")
    assert stayhand("hook", "claude", input=event).stdout == "{}\n"
    own = folder / CLIENTS["copilot"].hooks.file
    own.write_text(json.dumps(read(own) | {"disableAllHooks": True}))
    assert "deny" in stayhand("hook", "claude", input=event).stdout
    assert "switches all hooks off" in json.dumps(cli("doctor", status=1))
    cli("uninstall", "copilot")
    assert claudes.items() <= files(folder).items()


def test_a_hook_for_a_server_never_goes_local(cli, folder, monkeypatch):
    with monkeypatch.context() as team:
        team.setenv("STAYHAND_URL", "http://127.0.0.1:1")
        team.setenv("STAYHAND_TOKEN", "a-secret")
        cli("install", "gemini")
    cli("install", "gemini")
    [handler] = commands_for(folder, "gemini", "BeforeTool")
    settings = read(folder / ".gemini/settings.json")
    for variables in (handler["env"], settings["mcpServers"]["stayhand"]["env"]):
        assert variables["STAYHAND_TOKEN"] == "${STAYHAND_TOKEN}"
    event = Agent(folder, "gemini").payload("BeforeTool", tool_name="glob", tool_input={})
    done = subprocess.run(
        handler["command"], shell=True, input=json.dumps(event), capture_output=True, text=True
    )
    assert "installed for a server" in json.loads(done.stdout)["reason"]
    assert not (folder / ".stayhand").exists()


def test_doctor_sees_a_hook_that_is_switched_off_by_itself(cli, folder, home):
    cli("install", "gemini")
    cli("install", "codex")
    [handler] = commands_for(folder, "gemini", "BeforeTool")
    for name in (".gemini", ".codex"):
        (home / name).mkdir()
    (home / ".gemini/settings.json").write_text(
        json.dumps({"hooksConfig": {"disabled": [handler["command"]]}})
    )
    place = f"{folder}/.codex/hooks.json:pre_tool_use:0:0"
    (home / ".codex/config.toml").write_text(f'[hooks.state."{place}"]\nenabled = false\n')
    faults = [
        each["name"] for each in cli("doctor", status=1)["checks"] if "one of Stayhand's" in each["message"]
    ]
    assert faults == ["codex", "gemini"]


def test_hooks_as_the_first_release_wrote_them_work_and_doctor_says_to_renew_them(cli, folder):
    def group(command):
        return [{"matcher": "*", "hooks": [{"type": "command", "command": command, "timeout": 75}]}]

    hook = f"{STAYHAND} hook claude"
    events = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd")
    hooks = dict.fromkeys(events, group(hook)) | {"PreToolUse": group(f"{hook} --wait-seconds 45 || exit 2")}
    (folder / ".claude").mkdir()
    (folder / ".claude/settings.json").write_text(
        json.dumps({"hooks": hooks, "env": {"STAYHAND_AGENT": "claude"}})
    )
    assert "Renew the hooks" in json.dumps(cli("doctor"))
    cli("install", "claude")
    assert "Renew the hooks" not in json.dumps(cli("doctor"))
    assert len(commands_for(folder, "claude", "PreToolUse")) == 1


def test_summaries_are_on_while_a_client_is_installed_unless_a_person_chose(cli, folder):
    config = folder / "stayhand.toml"
    config.write_text(mine := "# mine\n")

    assert "+summaries = true" in str(cli("install", "claude", "--yes")["files"])
    cli("install", "codex", "--yes")
    cli("uninstall", "claude")
    assert Project(folder).config().log == read(config)["log"] == {"summaries": True}
    cli("uninstall", "codex")
    assert config.read_text() == mine

    for chosen in ("[log]\nsummaries = false\n", "[log]\nsummaries = true\n"):
        config.write_text(chosen)
        cli("install", "claude", "--yes")
        cli("uninstall", "claude")
        assert config.read_text() == chosen
