"""Where a run's sources are kept, and how those that hold certain keys are found.

The newest few sources are read whole and searched in memory, so a small call pays for no index, and a short run
never has one. Older ones go to the engine's index in batches, which keeps a look-up's cost flat as a run grows.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from stayhand.provenance import engines
from stayhand.provenance.engines import Groups
from stayhand.store.base import Row, Tx

if TYPE_CHECKING:
    from stayhand.provenance.fingerprints import Fingerprint

PROMPTED, TAINTED, OVERFLOWED, HAS_TRUSTED = 1, 2, 4, 8
# Every run has CURRENT unless release 1909bdb began it, and so left out the notes that spare a question.
CURRENT, READ_TEXT, PUBLIC, BROWSED, LEFT_LOOPBACK = 64, 128, 256, 512, 1024
KEPT_DAYS = 30
_DAY_MS = 86_400_000
_IDS_PER_RUN = 1 << 28  # a run's sources have consecutive ids, so they lie together and in order
_BATCH_SOURCES, _BATCH_BYTES = 24, 16_384
_PRUNED_AT_ONCE = 2 * _BATCH_SOURCES  # enough to outpace new sources, and too few to hold up a call
_RANGE = "FROM traced_sources WHERE project = ? AND id > ? AND id <= ?"


class Source(NamedTuple):
    """A source's label."""

    id: int
    kind: str
    tool: str | None
    server: str | None
    origin: str
    trusted: int
    at: int


class RunIndex:
    """One run's sources, for as long as one transaction."""

    def __init__(self, tx: Tx, run: str) -> None:
        self._tx, self._run = tx, run
        self._engine = engines.of(tx)
        sql = "SELECT flags, intents, base, last, indexed, pending, day FROM traced_runs WHERE project = ? AND run = ?"
        self._row = tx.one(sql, (tx.project, run))
        self.flags: int = self._row["flags"] if self._row else CURRENT
        self.intents: int = self._row["intents"] if self._row else 0
        self._recent: list[Row] | None = None

    def add(self, label: Sequence[object], fingerprint: "Fingerprint", flags: int, intents: int = 0) -> None:
        """Append a source, after which this object is stale. `label`: its kind, tool, server, origin, trust."""
        tx, row = self._tx, self._row or self._start()
        id, keys, indexed = row["last"] + 1, fingerprint.keys(), row["indexed"]
        tx.run(
            "INSERT INTO traced_sources (project, id, kind, tool, server, origin, trusted, at, records, keys, stream)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                tx.project,
                id,
                *label,
                tx.now,
                " ".join(map(str, fingerprint.records)),
                keys,
                fingerprint.stream,
            ),
        )
        pending = row["pending"] + len(keys)
        if id - indexed >= _BATCH_SOURCES or pending >= _BATCH_BYTES:
            self._engine.add(tx, row["base"], indexed, id)
            indexed, pending = id, 0
        tx.run(
            "UPDATE traced_runs SET flags = ?, intents = ?, last = ?, indexed = ?, pending = ?"
            " WHERE project = ? AND run = ?",
            (self.flags | flags, self.intents | intents, id, indexed, pending, tx.project, self._run),
        )
        if row["day"] != (today := tx.now // _DAY_MS):  # apart, since this column is indexed
            tx.run(
                "UPDATE traced_runs SET day = ? WHERE project = ? AND run = ?", (today, tx.project, self._run)
            )
        if indexed == id:
            prune(tx)

    def _start(self) -> Row:
        tx = self._tx
        newest = tx.value("SELECT max(base) AS value FROM traced_runs WHERE project = ?", (tx.project,))
        base, day = (newest or 0) + _IDS_PER_RUN, tx.now // _DAY_MS
        tx.run(
            "INSERT INTO traced_runs (project, run, flags, intents, base, last, indexed, pending, day)"
            " VALUES (?, ?, 0, 0, ?, ?, ?, 0, ?)",
            (tx.project, self._run, base, base, base, day),
        )
        return {"base": base, "last": base, "indexed": base, "pending": 0, "day": day}

    def holding(self, groups: Groups, limit: int, *, newest: bool = False) -> Iterator[int]:
        """The ids of the sources that hold a key of every group: at most `limit` of the indexed ones, then the
        recent ones. With `newest`, the other way round."""
        if (row := self._row) is None:
            return
        if self._recent is None:
            sql = f"SELECT id, keys {_RANGE} ORDER BY id"
            self._recent = self._tx.all(sql, (self._tx.project, row["indexed"], row["last"]))
        if newest:
            yield from reversed(list(self._among_recent(groups)))
        if row["indexed"] > row["base"]:
            yield from self._engine.find(self._tx, row["base"], row["indexed"], groups, limit, newest)
        if not newest:
            yield from self._among_recent(groups)

    def _among_recent(self, groups: Groups) -> Iterator[int]:
        for source in self._recent or ():
            holds = source["keys"].__contains__
            for group in groups:
                if not any(map(holds, group)):
                    break
            else:
                yield source["id"]

    def source(self, id: int) -> Source:
        return self._labels(id - 1, id, "ASC", 1)[0]

    def words(self, id: int) -> tuple[bytes, str]:
        """A source's stream, and the bounds of its records."""
        row = self._tx.one(f"SELECT stream, records {_RANGE}", (self._tx.project, id - 1, id))
        assert row is not None, "pruning takes a source out of the index in the same transaction"
        return bytes(row["stream"]), row["records"]

    def holds(self, id: int, key: str) -> bool:
        sql = f"SELECT 1 AS value {_RANGE} AND keys LIKE ?"
        return bool(self._tx.value(sql, (self._tx.project, id - 1, id, f"%{key}%")))

    def ends(self, count: int) -> list[Source]:
        """The first and the last `count` sources, in order."""
        if (row := self._row) is None:
            return []
        found = (self._labels(row["base"], row["last"], order, count) for order in ("ASC", "DESC"))
        return sorted({source for end in found for source in end})

    def _labels(self, after: int, last: int, order: str, count: int) -> list[Source]:
        sql = f"SELECT {', '.join(Source._fields)} {_RANGE} ORDER BY id {order} LIMIT ?"
        rows = self._tx.all(sql, (self._tx.project, after, last, count))
        return [Source(*(row[name] for name in Source._fields)) for row in rows]


def prune(tx: Tx, days: int = KEPT_DAYS) -> int:
    """Drop some sources of runs that have been idle for that long, and return how many."""
    room = _PRUNED_AT_ONCE
    sql = "SELECT * FROM traced_runs WHERE project = ? AND day < ? ORDER BY day LIMIT ?"
    for run in tx.all(sql, (tx.project, tx.now // _DAY_MS - days, room)):
        # Newest first: what is left must not vouch for a value once the write that planted it is forgotten.
        last = max(run["base"], run["last"] - room)
        if run["indexed"] > last:
            engines.of(tx).remove(tx, run["base"], last, run["indexed"])
        tx.run(f"DELETE {_RANGE}", (tx.project, last, run["last"]))
        # The row stays, so that a run which is carried on later does not pass for one that has read nothing.
        # One that is pruned early may well be, and what it read may have named anything.
        flags = run["flags"] | OVERFLOWED if days < KEPT_DAYS and run["flags"] & TAINTED else run["flags"]
        tx.run(
            "UPDATE traced_runs SET flags = ?, last = ?, indexed = ?, day = ? WHERE project = ? AND run = ?",
            (
                flags,
                last,
                min(last, run["indexed"]),
                run["day"] if last > run["base"] else None,
                tx.project,
                run["run"],
            ),
        )
        if (room := room - (run["last"] - last)) <= 0:
            break
    return _PRUNED_AT_ONCE - room


def unindex_ended(tx: Tx) -> int:
    """Take some sources of an ended run out of the index, which its next result would build again."""
    run = tx.one(
        "SELECT t.* FROM traced_runs t JOIN runs r ON r.project = t.project AND r.id = t.run"
        " WHERE t.project = ? AND t.day IS NOT NULL AND indexed > base AND ended_at IS NOT NULL LIMIT 1",
        (tx.project,),
    )
    if run is None:
        return 0
    indexed = max(run["base"], run["indexed"] - _PRUNED_AT_ONCE)
    engines.of(tx).remove(tx, run["base"], indexed, run["indexed"])
    tx.run(
        "UPDATE traced_runs SET indexed = ? WHERE project = ? AND run = ?", (indexed, tx.project, run["run"])
    )
    return int(run["indexed"] - indexed)
