"""A call that crosses a hook and then the proxy is one operation, under the hook's agent and run."""

from __future__ import annotations

from stayhand.calls.prepared import Prepared
from stayhand.core.values import canonical
from stayhand.recovery import operations
from stayhand.store.base import Row, Tx


def find(tx: Tx, call: Prepared) -> Row | None:
    """The operation that a hook opened for this very call, if the call came through one."""
    if "detached" in call.call or not call.server:
        return None
    return tx.one(
        f"{operations.WATCHED} AND tool_key = ? AND args_hash = ? AND outcome = 'running'"
        " AND (detail = ? OR (owner IN (?, ?) AND started_at > ?)) ORDER BY seq",
        (
            *(tx.project, call.tool_key, call.args_hash, _mark(call)),
            *(operations.HOOKED, operations.HANDOFF, tx.now - operations.REPORT_WITHIN_MS),
        ),
    )


def take(tx: Tx, row: Row, call: Prepared, owner: str, targets: str) -> None:
    tx.run(
        "UPDATE operations SET owner = ?, beat = ?, effect = ?, targets = ?, detail = ? WHERE project = ? AND id = ?",
        (owner, tx.now, call.spec["effect"], targets, _mark(call), tx.project, row["id"]),
    )


def _mark(call: Prepared) -> str:
    """By this, a `before` that is repeated after a lost reply finds what the first one took over."""
    return canonical({"takenBy": call.op})
