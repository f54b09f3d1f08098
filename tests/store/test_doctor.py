"""`doctor` finds no fault only if a call could be recorded and a person could answer it."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stayhand import Project
from stayhand.doors.install.doctor import examine
from stayhand.doors.web.server import in_background
from stayhand.store import sqlite
from tests.support import stayhand
from tests.teams.support import call, complete, on_sqlite


def faults():
    with Project() as project:
        found = examine(project, project.root)
    return "\n".join(
        f"{each['name']}: {each['message']} {each['fix']}" for each in found if each["status"] == "fault"
    )


@pytest.fixture
def home():
    return Path(os.environ["STAYHAND_HOME"])


def test_it_leaves_nothing_behind_before_or_after_the_first_write(project, folder, home):
    assert (faults(), os.listdir(folder), os.listdir(home)) == ("", ["stayhand.toml"], [])
    complete(project.gate, call())
    tip = project.record.checkpoint()["hash"]

    assert faults() == ""
    with project.store.read() as tx:
        assert (tx.head.hash, tx.held_names()) == (tip, [])


def test_a_lost_key_is_a_fault_and_restoring_it_is_the_way_out(project, home, tmp_path):
    complete(project.gate, call())
    (home / "keys").rename(tmp_path / "keys")
    assert "is missing" in faults()

    stayhand("key", "show", "--create")
    assert (
        "not enrolled" in faults() and "cannot answer" in faults() and "Restore the key of owner" in faults()
    )

    shutil.rmtree(home / "keys")
    (tmp_path / "keys").rename(home / "keys")
    assert faults() == ""


@on_sqlite
def test_a_protected_key_needs_an_enrolled_agent_and_the_right_passphrase(project, monkeypatch):
    project.keys.protect("a long passphrase")
    assert "stayhand key enroll agent" in faults()

    stayhand("key", "enroll", "billing", env={**os.environ, "STAYHAND_KEY_PASSPHRASE": "a long passphrase"})
    assert faults() == ""
    monkeypatch.setenv("STAYHAND_AGENT", "shipping")
    assert "stayhand key enroll shipping" in faults()
    monkeypatch.setenv("STAYHAND_KEY_PASSPHRASE", "another")
    assert "WRONG_PASSPHRASE" in faults()


@on_sqlite
def test_a_home_that_cannot_hold_a_key(project, home):
    home.rmdir(), home.touch()

    assert "keys" in faults()


@on_sqlite
def test_a_store_that_reads_but_takes_no_writes(project, folder, monkeypatch):
    complete(project.gate, call())
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(folder / ".stayhand/store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "STORE_BUSY" in faults()

    def small_disk():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    assert "not full" in stayhand("doctor", status=1, preexec_fn=small_disk).stdout


@pytest.mark.parametrize("started", [False, True])
def test_a_database_that_takes_no_writes(postgres, folder, monkeypatch, started):
    monkeypatch.setenv("STAYHAND_DB", url := postgres.create_database())
    with Project() as project:
        if started:
            complete(project.gate, call())
    postgres.sql(
        f"ALTER DATABASE {postgres.sql('SELECT current_database()', url)[0][0]} SET default_transaction_read_only = on"
    )

    assert "read-only" in faults()


@on_sqlite
@pytest.mark.parametrize("terms", ['approvers = ["dana"]', "quorum = 2"])
def test_a_rule_that_nobody_could_answer(project, configure, terms):
    configure(f'[[rule]]\nname = "large"\ndecision = "ask"\n{terms}')
    project.tokens.create("eve", role="viewer")
    assert "`large` needs" in faults()

    project.tokens.create("dana")
    assert faults() == ""


@on_sqlite
def test_a_pause_and_a_server_that_could_not_record(project, monkeypatch):
    token = project.tokens.create("billing", agent=True)["token"]
    project.approvals.pause()
    assert "stayhand resume" in faults()

    with in_background(project) as server:
        monkeypatch.setenv("STAYHAND_URL", server.url)
        monkeypatch.setenv("STAYHAND_TOKEN", token)
        assert "AGENT_PAUSED" in faults()
        project.approvals.resume()
        assert faults() == ""
        project.keys.revoke("billing")
        assert "retired" in faults()
