"""How many events of each kind a run has. They are added up a batch at a time, so that no call pays for it."""

from __future__ import annotations

from collections import Counter

from stayhand.store.base import Tx

BATCH = 256


def fold(tx: Tx, seq: int) -> None:
    """Call it after storing each event."""
    if seq % BATCH == 0:
        tx.run(
            "INSERT INTO run_tallies (project, run, kind, count, last_at)"
            " SELECT project, run, kind, count(*), max(at) FROM"
            " (SELECT project, run, kind, at FROM events WHERE project = ? AND seq > ? ORDER BY seq LIMIT ?) AS batch"
            " WHERE run IS NOT NULL GROUP BY project, run, kind"
            " ON CONFLICT (project, run, kind)"
            " DO UPDATE SET count = run_tallies.count + excluded.count, last_at = excluded.last_at",
            (tx.project, seq - BATCH, BATCH),
        )


def of(tx: Tx, run: str) -> tuple[Counter[str], int | None]:
    """A run's events by kind, but for its own start and end and people's answers, and the time of the last."""
    rows = tx.all(
        "SELECT kind, count, last_at FROM run_tallies WHERE project = ? AND run = ? UNION ALL"
        " SELECT kind, 1, at FROM events WHERE project = ? AND run = ? AND seq > ?",
        (tx.project, run, tx.project, run, tx.head.seq // BATCH * BATCH),
    )
    rows = [row for row in rows if not row["kind"].startswith(("run.", "request.answered"))]
    counts: Counter[str] = Counter()
    for row in rows:
        counts[row["kind"]] += row["count"]
    return counts, max((row["last_at"] for row in rows), default=None)
