"""May it run again? What earlier operations of a tool mean for a new call of it."""

import json
from typing import NamedTuple

from stayhand.core.verdicts import Check
from stayhand.inbox.presence import Presence
from stayhand.recovery import operations
from stayhand.recovery.operations import Operation
from stayhand.store.base import Tx

# Once another run has been told ALREADY_DONE, further runs are told for this long, and after that a person is
# asked. Without an end, a job that makes one identical call in each run could never make it again.
TELL_FOR_MS = 86_400_000
_EVERY_RUN = ""  # told, because a person let the call be made again


class Earlier(NamedTuple):
    """An operation of the same tool and subject that still bears on new calls."""

    row: Operation
    outcome: str
    told: bool  # whether the new call's run has no ALREADY_DONE due for it


class Repeat(NamedTuple):
    code: str | None = None
    row: Operation | None = None
    asks: tuple[Check, ...] = ()


def gather(tx: Tx, presence: Presence, tool_key: str, args_hash: str, run: str) -> list[Earlier]:
    bearing = "tool_key = ? AND (args_hash = ? OR (watch = 'open' AND owner <> ?))"
    rows = operations.watched(tx, bearing, tool_key, args_hash, operations.BUILTIN)
    earlier = []
    for row in rows:
        told: dict[str, int] = {}
        if row["watch"] == "settled" and run != row["run"]:
            sql = "SELECT run, at FROM told WHERE project = ? AND op = ?"
            told = {each["run"]: each["at"] for each in tx.all(sql, (tx.project, row["id"]))}
        if _EVERY_RUN not in told:
            knows = run in told or any(tx.now - at > TELL_FOR_MS for at in told.values())
            earlier.append(Earlier(row, operations.outcome_now(tx, presence, row), knows))
    return earlier


def twins(tx: Tx, run: str, tool_key: str, args_hash: str, after_seq: int, since: int) -> list[Operation]:
    """The identical operations that this run has started while a call waited: after that event, and that time."""
    rows = operations.select(
        tx,
        "tool_key = ? AND args_hash = ? AND started_at >= ? AND id IN"
        " (SELECT about FROM events WHERE project = ? AND run = ? AND seq > ? AND kind = 'call.started') ORDER BY seq",
        *(tool_key, args_hash, since, tx.project, run, after_seq),
    )
    return [row for row in rows if json.loads(row["detail"]).get("transport") != "not_sent"]


def judge(earlier: list[Earlier], keyed: Operation | None, args_hash: str, targets: list[str]) -> Repeat:
    """`keyed` is the operation that has the call's operation key, if one has."""
    if keyed is not None and keyed["args_hash"] != args_hash:
        return Repeat("BLOCKED", keyed)
    writes = [each for each in earlier if operations.can_be_unknown(each.row)]
    identical = [each for each in writes if each.row["args_hash"] == args_hash]
    for outcome, code in (
        ("unknown", "OUTCOME_UNKNOWN"),
        ("running", "DUPLICATE_CALL"),
        ("completed", "ALREADY_DONE"),
    ):
        for each in identical:
            if each.outcome == outcome and not each.told:
                return Repeat(code, each.row)
    if keyed is not None and keyed["outcome"] == "completed":
        return Repeat("ALREADY_DONE", keyed)
    unsettled = (each.row for each in writes if each.outcome == "unknown")
    asks = [_maybe_a_retry(row) for row in unsettled if _same_target(row, targets)]
    return Repeat(asks=(*asks, *(_known_repeat(each.row) for each in identical if each.told)))


def _same_target(row: Operation, targets: list[str]) -> bool:
    theirs = json.loads(row["targets"])
    return not theirs or not targets or not set(theirs).isdisjoint(targets)


def _maybe_a_retry(row: Operation) -> Check:
    return {
        "rule": "unknown outcome",
        "id": f"unknown:{row['id']}",
        "decision": "ask",
        "firm": True,
        "message": f"An earlier call of this tool ({row['id']}) may have happened, and this may repeat it.",
    }


def _known_repeat(row: Operation) -> Check:
    """An agent that was told ALREADY_DONE and tries again has more likely not listened than meant it."""
    return {
        "rule": "already happened",
        "id": f"happened:{row['id']}",
        "decision": "ask",
        "firm": True,
        "message": f"An identical call ({row['id']}) turned out to have happened, and this would do it again.",
    }


def note_told(tx: Tx, row: Operation, run: str) -> None:
    """A call has been answered ALREADY_DONE on account of this operation."""
    if row["watch"] == "undelivered":
        tx.run("UPDATE operations SET watch = NULL WHERE project = ? AND id = ?", (tx.project, row["id"]))
    elif row["watch"] == "settled" and run != row["run"]:
        sql = "INSERT INTO told (project, op, run, at) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        tx.run(sql, (tx.project, row["id"], run, tx.now))


def still_to_tell(tx: Tx, op: str, run: str) -> None:
    """Undo `note_told` when the answer never arrived. Else the next try would count as knowing, and run."""
    tx.run("DELETE FROM told WHERE project = ? AND op = ? AND run = ?", (tx.project, op, run))
    sql = "UPDATE operations SET watch = 'undelivered' WHERE project = ? AND id = ? AND watch IS NULL"
    tx.run(sql, (tx.project, op))


def note_repeated(tx: Tx, earlier: list[Earlier]) -> None:
    """A settled call is being made again with a person's approval, so no further run needs to be told of the first."""
    for each in earlier:
        if each.told:
            note_told(tx, each.row, _EVERY_RUN)
