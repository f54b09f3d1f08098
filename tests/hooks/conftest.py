import subprocess

import pytest

from tests.hooks.agent import Agent
from tests.support import use_engine


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reads or writes the real user's settings."""
    path = tmp_path / "user"
    path.mkdir()
    monkeypatch.setenv("HOME", str(path))
    for name in ("XDG_CONFIG_HOME", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    return path


@pytest.fixture
def engine(request, isolated, monkeypatch):
    """A hook sees only the gate, so a test runs on PostgreSQL too only if it asks to."""
    return use_engine(request, monkeypatch)


@pytest.fixture
def git(folder):
    def run(*args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *map(str, args)], cwd=folder, check=True, capture_output=True)

    run("init", "-b", "main")
    return run


@pytest.fixture
def repo(folder, git, home):
    """A checkout with a remote, a manifest, the agent's settings, and links that lead out of it."""
    git("remote", "add", "origin", "git@github.com:acme/widget.git")
    for name in ("src", ".claude", "../sibling"):
        (folder / name).mkdir()
    (folder / ".claude/settings.json").write_text("{}")
    (folder / "pyproject.toml").write_text('[project]\ndependencies = ["declared-dep>=1"]\n')
    (folder / "link-out").symlink_to(folder.parent / "sibling")
    (folder / "link-rc").symlink_to(home / ".bashrc")
    (folder / "link-config").symlink_to("stayhand.toml")
    return folder


@pytest.fixture
def agent(repo, project):
    """Claude Code, after the person's prompt and a hostile page."""
    started = Agent(repo)
    started.prompt()
    started.read_page()
    return started
