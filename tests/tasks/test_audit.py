"""`record verify` catches task state that differs from the events."""

import pytest

from tests.tasks.support import BOT, add, refused, task_in

DAMAGE = [
    ("UPDATE tasks SET state = 'DONE'", "but its events say"),
    ("UPDATE tasks SET title = 'Another'", "edited"),
    ("UPDATE tasks SET proof = NULL", "edited"),
    ("UPDATE tasks SET review = 0", "edited"),
    ("UPDATE tasks SET labels = '{'", "malformed"),
    ("UPDATE tasks SET id = id || 'x'", "no event created it"),
    ("UPDATE tasks SET open_blockers = 0", "counts"),
    ("UPDATE tasks SET pending_below = 0", "counts"),
    ("UPDATE tasks SET depth = 0", "counts"),
    ("UPDATE tasks SET queue_at = 0", "counts"),
    ("DELETE FROM tasks", "missing from the store"),
    ("DELETE FROM task_links", "task_links"),
    ("UPDATE task_labels SET priority = 5", "task_labels"),
    ("UPDATE task_counts SET total = 0", "count of tasks"),
    ("DELETE FROM task_limits", "limits"),
    ("UPDATE verifications SET reason = 'Fine'", "edited"),
    ("DELETE FROM verifications", "missing from the store"),
]


def damage(project, sql):
    with project.store.write() as tx:
        assert tx.changed(f"{sql} WHERE project = ?", (tx.project,))


@pytest.mark.parametrize(("sql", "words"), DAMAGE)
def test_each_kind_of_damage_is_named(project, sql, words):
    first = task_in(
        project, "IN_PROGRESS", BOT, proof="false", labels=["a"], parent=add(project, review=True)
    )
    add(project, after=[first])
    project.tasks.prove(first)
    project.limits.set(max_pending=9, actor=BOT)
    assert project.record.verify()["ok"]
    damage(project, sql)
    report = project.record.verify()
    assert not report["ok"] and words in report["error"]["message"]


def test_a_signed_move_outside_the_table_is_caught(project):
    id = add(project)
    with project.store.write() as tx:
        project.ledger.append(tx, BOT, "task.moved", id, {"action": "complete", "state": "DONE"})
    assert "workflow forbids" in project.record.verify()["error"]["message"]


def test_a_verification_pointed_at_another_tree_proves_nothing(project, folder):
    id = task_in(project, "IN_PROGRESS", proof="test ! -f bug")
    project.tasks.prove(id)
    (folder / "bug").touch()
    damage(project, f"UPDATE verifications SET tree = '{project.tasks.prove(id)['tree']}', seq = -seq")
    with refused("RECORD_DAMAGED"):
        project.tasks.done(id, "n")


def test_a_passing_verdict_copied_to_a_later_place_proves_nothing(project):
    id = task_in(project, "IN_PROGRESS", proof="true")
    seq = project.tasks.prove(id)["seq"]
    add(project)
    copied = f"(SELECT body, signature FROM events e WHERE e.project = events.project AND e.seq = {seq})"
    with project.store.write() as tx:
        tx.run(
            f"UPDATE events SET (body, signature) = {copied} WHERE project = ? AND seq = ?",
            (tx.project, seq + 1),
        )
        tx.run("UPDATE verifications SET seq = seq + 1 WHERE project = ?", (tx.project,))
    with refused("RECORD_DAMAGED"):
        project.tasks.done(id, "n")
