"""Which project a folder belongs to."""

import os
import subprocess

import pytest
from platformdirs import user_data_dir

from stayhand import Project
from stayhand.core import places
from tests.support import stayhand, stayhand_json


def test_init_makes_a_project_and_keeps_an_existing_config(tmp_path):
    made = stayhand_json("init", cwd=tmp_path)
    (tmp_path / "stayhand.toml").write_text("# mine")
    (tmp_path / "src").mkdir()

    assert (made["created"], stayhand_json("init", cwd=tmp_path)["created"]) == (True, False)
    assert (tmp_path / "stayhand.toml").read_text() == "# mine"
    assert Project(tmp_path / "src").root == made["root"] == str(tmp_path.resolve())


def test_outside_any_project_the_default_one_serves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    stayhand("key", "enroll", "billing")

    assert list(tmp_path.iterdir()) == []
    assert Project().root == os.path.join(os.environ["STAYHAND_HOME"], "default")
    assert [member["name"] for member in Project().keys.show()["members"]] == ["owner", "billing"]


def test_git_worktrees_share_one_store_that_git_ignores(folder, tmp_path):
    def git(*args):
        identity = ("-c", "user.name=owner", "-c", "user.email=owner@example.org")
        return subprocess.run(["git", *identity, *args], check=True, capture_output=True, text=True).stdout

    git("init"), git("add", "."), git("commit", "-m", "Start"), git("worktree", "add", tmp_path / "branch")

    stayhand("key", "enroll", "billing", cwd=tmp_path / "branch")

    assert Project(tmp_path / "branch").root == str(folder.resolve())
    assert len(stayhand_json("key", "show")["members"]) == 2
    assert git("status", "--porcelain") == ""


def test_a_mistyped_command_or_project_is_named(folder):
    assert "Did you mean 'approvals'?" in stayhand("aprovals", status=2).stderr
    assert (
        stayhand_json("approvals", "list", "--project", "nowhere", status=2)["error"]["code"] == "BAD_INPUT"
    )


@pytest.mark.parametrize("data", [None, "", " ", "/data", "/data/", "relative"])
@pytest.mark.parametrize("user", ["/home/ann", "/home/ann/", "/"])
def test_the_home_folder_is_the_one_that_platformdirs_names(monkeypatch, user, data):
    monkeypatch.delenv("STAYHAND_HOME")
    monkeypatch.setenv("HOME", user)
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    if data is not None:
        monkeypatch.setenv("XDG_DATA_HOME", data)
    assert places.home() == user_data_dir("stayhand", appauthor=False)
