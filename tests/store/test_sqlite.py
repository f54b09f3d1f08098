"""A SQLite store that is full, locked, read-only, too new or damaged: the tool never runs."""

import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from stayhand import Project
from stayhand.store import disk, sqlite
from tests.support import stayhand, stayhand_json, stored_bytes

PAYER = """
import os, sys
from stayhand import Project

ran = []
project = Project()
pay = project.tool(lambda n: ran.append(n), name="pay", effect="write")
{}
results = [pay(n) for n in range({})]
refusals = [each for each in results if each is not None]
assert len(ran) + len(refusals) == len(results)
print(len(ran), *refusals[:1])
"""


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture
def database(project, configure, folder):
    configure('[[rule]]\ndecision = "allow"')
    assert pay_in_a_process() == (1, "")
    return folder / ".stayhand" / "store.db"


def pay_in_a_process(set_up="", calls=1):
    done = subprocess.run([sys.executable, "-c", PAYER.format(set_up, calls)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    ran, _, refusal = done.stdout.strip().partition(" ")
    return int(ran), refusal


def test_the_store_is_in_wal_mode_and_its_owners_alone(database, project):
    project.keys.enroll("billing")

    with closing(sqlite3.connect(database)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    paths = [database.parent, *database.parent.rglob("*")]
    assert {path.name for path in paths} >= {"store.db-wal", "identity.json"}
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_write_is_synced_once_before_it_runs_and_a_read_never(database, project, monkeypatch):
    steps = []
    pay = project.tool(lambda: steps.append("pay"), name="pay", effect="write")
    look = project.tool(lambda: steps.append("look"), name="look", effect="read")
    sync = disk.sync
    monkeypatch.setattr(disk, "sync", lambda log: steps.append(sync(log) or os.path.basename(log)))

    look(), pay(), look()

    assert steps == ["look", "store.db-wal", "pay", "look"]


def test_a_write_whose_sync_fails_does_not_run_and_may_be_made_again(database, project, monkeypatch):
    def fail(log):
        raise OSError(5, "Input/output error")

    pay = project.tool(lambda: "paid", name="pay", effect="write")
    with monkeypatch.context() as patch:
        patch.setattr(disk, "sync", fail)
        assert pay().code == "BLOCKED"

    assert pay() == "paid"


def test_a_tool_that_reads_the_stores_files_loses_no_later_write(database, project):
    copy = project.tool(lambda n: len(stored_bytes(database.parent)), name="copy", effect="write")

    assert copy(1) > 0
    stayhand("key", "enroll", "billing")
    assert copy(2) > 0

    assert len(stayhand_json("operations", "list")) == 3


def test_a_newer_store_is_refused_untouched(database):
    with closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA user_version = 9999")
    before = database.read_bytes()

    ran, refusal = pay_in_a_process()

    assert (ran, "STORE_TOO_NEW" in refusal) == (0, True)
    assert stayhand_json("approvals", "list", status=1)["error"]["code"] == "STORE_TOO_NEW"
    assert database.read_bytes() == before


def test_a_full_store_blocks_and_loses_nothing(database, project):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))"

    ran, refusal = pay_in_a_process(limit, calls=100)

    assert 0 < ran < 100
    assert "not full" in refusal
    assert len(project.operations.list()) == ran + 1
    assert project.record.verify()["ok"]


def test_a_read_only_store_blocks(database):
    if os.geteuid() == 0:  # root may write anywhere, so it reads the store as a user who may not
        set_up = "project.check('pay'); project.close(); os.chmod('.stayhand', 0o755); os.seteuid(65534)"
    else:
        set_up = "os.chmod('.stayhand/store.db', 0o400)"

    ran, refusal = pay_in_a_process(set_up)

    assert (ran, refusal.startswith("BLOCKED")) == (0, True)


def test_a_locked_store_blocks_after_a_while(database, folder, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    with Project(folder) as project, closing(sqlite3.connect(database)) as other:
        pay = project.tool(lambda: "paid", name="pay", effect="write")
        other.execute("BEGIN IMMEDIATE")
        assert "STORE_BUSY" in pay()
        other.rollback()
        assert pay() == "paid"


@pytest.mark.parametrize("name", ["store.db", "identity.json"])
def test_a_damaged_store_blocks_and_is_not_replaced(database, name):
    path = database.with_name(name)
    for leftover in database.parent.glob("store.db-*"):
        leftover.unlink()
    path.write_bytes(b"damaged" * 1000)

    ran, refusal = pay_in_a_process()

    assert (ran, "STORE_DAMAGED" in refusal) == (0, True)
    assert path.read_bytes() == b"damaged" * 1000


def test_first_starts_that_race_make_one_store_and_one_key(project, configure, spawn):
    configure('[[rule]]\ndecision = "allow"')
    source = PAYER.format("print(flush=True); sys.stdin.read()", 1).replace("pay(n)", "pay(os.getpid())")
    processes = [spawn(source, stdin=subprocess.PIPE) for _ in range(6)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()

    assert [process.stdout.read() for process in processes] == ["1\n"] * 6
    report = project.record.verify()
    assert (report["ok"], len(report["signers"])) == (True, 1)


def test_a_forked_child_has_a_store_of_its_own(database, project):
    fork = "pay(-1); ran.clear()\nif not os.fork(): pay(-2); os._exit(len(ran) - 1)\nassert not os.wait()[1]"

    assert pay_in_a_process(fork, calls=3) == (3, "")
    assert [each["outcome"] for each in project.operations.list()] == ["completed"] * 6
    assert project.record.verify()["ok"]


def test_a_payload_that_a_crash_left_behind_is_swept(database):
    stray = database.parent / "held" / "req_000000000000"
    stray.write_text("secret")

    pay_in_a_process()

    assert not stray.exists()
