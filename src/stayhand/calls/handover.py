"""A call that crosses a hook and then the proxy is one operation, under the hook's agent and run."""

from __future__ import annotations

from stayhand.calls.prepared import Prepared
from stayhand.core.values import canonical
from stayhand.recovery import operations
from stayhand.recovery.operations import Operation
from stayhand.store.base import Tx


def find(tx: Tx, call: Prepared) -> Operation | None:
    """The operation that a hook opened for this very call, if the call came through one."""
    if "detached" in call.call or not call.server:
        return None
    rows = operations.watched(
        tx,
        "tool_key = ? AND args_hash = ? AND outcome = 'running'"
        " AND (detail = ? OR (owner IN (?, ?) AND started_at > ?)) ORDER BY seq",
        *(call.tool_key, call.args_hash, _mark(call)),
        *(operations.HOOKED, operations.HANDOFF, tx.now - operations.REPORT_WITHIN_MS),
    )
    return next(iter(rows), None)


def take(tx: Tx, row: Operation, call: Prepared, owner: str, targets: str) -> None:
    tx.run(
        "UPDATE operations SET owner = ?, beat = ?, effect = ?, targets = ?, detail = ? WHERE project = ? AND id = ?",
        (owner, tx.now, call.spec["effect"], targets, _mark(call), tx.project, row["id"]),
    )


def _mark(call: Prepared) -> str:
    """By this, a `before` that is repeated after a lost reply finds what the first one took over."""
    return canonical({"takenBy": call.op})
