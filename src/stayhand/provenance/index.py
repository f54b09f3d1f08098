"""Where a run's sources are kept, and how those that hold certain keys are found.

Sources go to the engine's index in batches, so a small call pays for no index, and a look-up's cost stays flat as a
run grows. Those after the last batch are searched in memory, and so is a whole run that this process remembers.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from stayhand.provenance import engines, recent
from stayhand.provenance.engines import Groups
from stayhand.provenance.recent import Recent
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


_COLUMNS = (*Source._fields, "records", "keys", "stream")
_STORE = f"INSERT INTO traced_sources (project, {', '.join(_COLUMNS)}) VALUES (?{', ?' * len(_COLUMNS)})"
_STATE = (
    "SELECT flags, intents, base, last, indexed, pending, day, stamp"
    " FROM traced_runs WHERE project = ? AND run = ?"
)


class RunIndex:
    """One run's sources, for as long as one transaction."""

    def __init__(self, tx: Tx, run: str) -> None:
        self._tx, self._run = tx, run
        self._key = tx.project, run
        known: dict[str, Row | None] = tx.scratch.setdefault("traced runs", {})
        if run not in known:
            known[run] = tx.one(_STATE, self._key)
        self._row = row = known[run]
        self.flags: int = row["flags"] if row else CURRENT
        self.intents: int = row["intents"] if row else 0
        self.version = row and (_version(row), row["indexed"], self.flags)  # all that its answers depend on
        self._remembered = recent.recall(self._key, _version(row)) if row else None

    def add(self, label: Sequence[object], fingerprint: "Fingerprint", flags: int, intents: int = 0) -> None:
        """Append a source, after which this object is stale. `label`: its kind, tool, server, origin, trust."""
        tx, row = self._tx, self._row or self._start()
        id, keys, indexed = row["last"] + 1, fingerprint.keys(), row["indexed"]
        source = (id, *label, tx.now, " ".join(map(str, fingerprint.records)), keys, fingerprint.stream)
        tx.run(_STORE, (tx.project, *source))
        pending = row["pending"] + len(keys)
        if id - indexed >= _BATCH_SOURCES or pending >= _BATCH_BYTES:
            engines.of(tx).add(tx, row["base"], indexed, id)
            indexed, pending = id, 0
        state = {
            "flags": self.flags | flags,
            "intents": self.intents | intents,
            "last": id,
            "indexed": indexed,
            "pending": pending,
            "stamp": _stamp(),
        }
        tx.run(
            "UPDATE traced_runs SET flags = ?, intents = ?, last = ?, indexed = ?, pending = ?, stamp = ?"
            " WHERE project = ? AND run = ?",
            (*state.values(), *self._key),
        )
        if row["day"] != (today := tx.now // _DAY_MS):  # apart, since this column is indexed
            tx.run("UPDATE traced_runs SET day = ? WHERE project = ? AND run = ?", (today, *self._key))
        state |= {"base": row["base"], "day": today}
        tx.scratch["traced runs"][self._run] = state
        tx.foresee(_STATE, self._key, [state])
        if memory := self._remembered if self._row else Recent(row["base"], []):
            memory.add(dict(zip(_COLUMNS, source, strict=True)))
            recent.remember(self._key, _version(state), memory)
        if indexed == id:
            prune(tx)

    def _start(self) -> Row:
        tx = self._tx
        newest = tx.value("SELECT max(base) AS value FROM traced_runs WHERE project = ?", (tx.project,))
        base, day = (newest or 0) + _IDS_PER_RUN, tx.now // _DAY_MS
        tx.run(
            "INSERT INTO traced_runs (project, run, flags, intents, base, last, indexed, pending, day)"
            " VALUES (?, ?, 0, 0, ?, ?, ?, 0, ?)",
            (*self._key, base, base, base, day),
        )
        return {"base": base, "last": base, "indexed": base, "pending": 0, "day": day}

    def _recent(self, row: Row) -> Recent:
        """At least the sources that the engine's index lacks."""
        if self._remembered is None or self._remembered.after > row["indexed"]:
            tx, sql = self._tx, f"SELECT {', '.join(_COLUMNS)} {_RANGE} ORDER BY id"
            self._remembered = Recent(row["indexed"], tx.all(sql, (tx.project, row["indexed"], row["last"])))
            if not tx.guessing:
                recent.remember(self._key, _version(row), self._remembered)
        return self._remembered

    def holding(self, groups: Groups, limit: int, *, newest: bool = False) -> Iterator[int]:
        """The ids of the sources that hold a key of every group: at most `limit` of the indexed ones, then the
        recent ones. With `newest`, the other way round."""
        if (row := self._row) is None:
            return
        memory, base, indexed = self._recent(row), row["base"], row["indexed"]
        if newest:
            yield from memory.holding(groups, indexed, row["last"], newest)
        if indexed > base == memory.after:
            yield from islice(memory.holding(groups, base, indexed, newest), limit)
        elif indexed > base:
            yield from engines.of(self._tx).find(self._tx, base, indexed, groups, limit, newest)
        if not newest:
            yield from memory.holding(groups, indexed, row["last"], newest)

    def _stored(self, id: int, columns: str) -> Row:
        if self._remembered and id in self._remembered.sources:
            return self._remembered.sources[id]
        row = self._tx.one(f"SELECT {columns} {_RANGE}", (self._tx.project, id - 1, id))
        assert row is not None, "pruning takes a source out of the index in the same transaction"
        return row

    def source(self, id: int) -> Source:
        return _label(self._stored(id, ", ".join(Source._fields)))

    def words(self, id: int) -> tuple[bytes, str]:
        """A source's stream, and the bounds of its records."""
        row = self._stored(id, "stream, records")
        return bytes(row["stream"]), row["records"]

    def holds(self, id: int, key: str) -> bool:
        if self._remembered and id in self._remembered.sources:
            return key in self._remembered.sources[id]["keys"]
        sql = f"SELECT 1 AS value {_RANGE} AND keys LIKE ?"
        return bool(self._tx.value(sql, (self._tx.project, id - 1, id, f"%{key}%")))

    def ends(self, count: int) -> list[Source]:
        """The first and the last `count` sources, in order."""
        if (row := self._row) is None:
            return []
        sql, span = (
            f"SELECT {', '.join(Source._fields)} {_RANGE}",
            (self._tx.project, row["base"], row["last"]),
        )
        found = (
            self._tx.all(f"{sql} ORDER BY id {order} LIMIT ?", (*span, count)) for order in ("ASC", "DESC")
        )
        return sorted({_label(source) for end in found for source in end})


def _label(source: Row) -> Source:
    return Source(*(source[name] for name in Source._fields))


def _version(row: Row) -> tuple[int, int]:
    return row["last"], row["stamp"]


def _stamp() -> int:
    """Not a count, which would come round again after a rollback or a restored backup."""
    return int.from_bytes(os.urandom(8), signed=True)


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
        tx.scratch.get("traced runs", {}).pop(run["run"], None)
        tx.run(
            "UPDATE traced_runs SET stamp = ?, flags = ?, last = ?, indexed = ?, day = ? WHERE project = ? AND run = ?",
            (
                _stamp(),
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
    tx.scratch.get("traced runs", {}).pop(run["run"], None)
    tx.run(
        "UPDATE traced_runs SET indexed = ? WHERE project = ? AND run = ?", (indexed, tx.project, run["run"])
    )
    return int(run["indexed"] - indexed)
