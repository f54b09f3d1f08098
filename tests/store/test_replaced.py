"""A running process uses the store that is on disk, and never begins a new one behind anyone's back."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from stayhand import Project, StayhandError
from tests.teams.support import call, on_sqlite


@pytest.fixture
def store(folder):
    return folder / ".stayhand"


def remove_and_copy(saved, store):
    shutil.rmtree(store)
    shutil.copytree(saved, store)


def move_aside_and_copy(saved, store):
    store.rename(store.with_name("old"))
    shutil.copytree(saved, store)


def overwrite_the_database(saved, store):
    for log in store.glob("store.db-*"):
        log.unlink()
    shutil.copyfile(saved / "store.db", store / "store.db")


def swap_in_a_vacuumed_copy(saved, store):
    for file in store.glob("store.db*"):
        file.unlink()
    with closing(sqlite3.connect(saved / "store.db")) as db:
        db.execute("VACUUM INTO ?", (str(store / "store.db"),))


@on_sqlite
@pytest.mark.parametrize(
    "restore", [remove_and_copy, move_aside_and_copy, overwrite_the_database, swap_in_a_vacuumed_copy]
)
def test_after_a_restore_its_pauses_and_tokens_are_the_ones_that_count(
    project, pay, paid, store, tmp_path, restore
):
    token = project.tokens.create("dana")["token"]
    pay(1)
    project.storage.backup(tmp_path / "monday")
    pay(2)

    restore(tmp_path / "monday/.stayhand", store)
    with Project() as person:
        person.approvals.pause()
        person.tokens.revoke("dana")
        assert (pay(3).code, project.tokens.holder(token)) == ("BLOCKED", None)
        person.approvals.resume()
        assert pay(4) == "paid"

        assert paid == [1, 2, 4]
        assert len(person.operations.list()) == 2 and person.record.verify()["ok"]


@on_sqlite
def test_the_members_are_those_of_the_restored_store(project, store, tmp_path):
    project.keys.enroll("billing")
    project.storage.backup(tmp_path / "monday")
    project.keys.enroll("shipping")
    project.tasks.add("Before", which="billing")

    remove_and_copy(tmp_path / "monday/.stayhand", store)
    with Project() as person:
        person.keys.revoke("billing")  # an event of the same number as the one that is gone

    with pytest.raises(StayhandError, match="retired"):
        project.tasks.add("After", which="billing")


def test_while_it_is_deleted_nothing_runs_and_a_new_one_is_followed(project, pay, paid, store):
    token = project.tokens.create("dana")["token"]
    pay(1)

    shutil.rmtree(store)

    assert "was deleted" in pay(2) and not store.exists()
    with pytest.raises(StayhandError, match="was deleted"):
        project.tokens.holder(token)
    with Project() as person:
        person.approvals.pause()
        assert ("paused" in pay(3), project.tokens.holder(token)) == (True, None)
        person.approvals.resume()
        assert (pay(4), paid, len(person.operations.list())) == ("paid", [1, 4], 1)


@on_sqlite
def test_a_write_whose_intent_went_to_a_deleted_store_does_not_run(project, pay, paid, store, monkeypatch):
    pay(1)
    monkeypatch.setattr("stayhand.store.sqlite.SqliteTx.hold", lambda *_: shutil.rmtree(store))

    assert (pay(2).code, paid) == ("BLOCKED", [1])


def test_a_backup_can_settle_an_unknown_write_and_keeps_no_settled_one(
    project, configure, tmp_path, monkeypatch
):
    configure('[[cap]]\nper = "day"\nsum = "amount"\nmax = 100')
    lost, done = call(iban="DE89370400440532013000", amount=90, token="hunter2"), call("tip", amount=5)
    for made, outcome in ((lost, "unknown"), (done, "completed")):
        project.gate.before(made)
        project.gate.after(made, {"outcome": outcome})
    shown = project.operations.show(lost["op"])

    project.storage.backup(tmp_path / "monday")

    monkeypatch.delenv("STAYHAND_DB", raising=False)
    assert [path.name for path in (tmp_path / "monday/.stayhand/held").iterdir()] == [lost["op"]]
    with Project(tmp_path / "monday") as restored:
        assert restored.operations.show(lost["op"]) == shown
        assert shown["args"]["amount"] == 90 and shown["targets"] and "hunter2" not in str(shown)
        restored.operations.resolve(lost["op"], happened=False)
        assert restored.gate.before(call(amount=95))["status"] == "run"
