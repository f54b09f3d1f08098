"""The small interface that both engines implement.

SQL is written once, with `?` placeholders, in the dialect that SQLite and PostgreSQL share. Rows are read by
column name. Times are integer milliseconds, and flags are 0 or 1.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from stayhand.core.errors import StoreError
from stayhand.core.ids import short_id
from stayhand.core.places import TRIAL_BYTES

T = TypeVar("T")

GENESIS = "0" * 64
_MAX_DETOURS = 6  # then slow work is done under the lock after all, as what it reads keeps changing
NEW_PROJECT = (
    "INSERT INTO projects (project, seq, hash, roster_seq, paused, key_check) VALUES (?, 0, ?, 0, '[]', ?)"
)


class Row(Protocol):
    def __getitem__(self, column: str, /) -> Any: ...


Query = tuple[str, tuple[object, ...]]  # a statement that only reads, and its parameters


class Identity(NamedTuple):
    """A project's id and its hashing key. The key never enters the database."""

    project: str
    hash_key: bytes


class Head:
    """The project's row: the tip of its chain, and what every writer must know."""

    __slots__ = ("hash", "paused", "roster_seq", "seq")

    def __init__(self, seq: int = 0, hash: str = GENESIS, roster_seq: int = 0, paused: str = "[]") -> None:
        self.seq = seq
        self.hash = hash
        self.roster_seq = roster_seq  # the last event that changed who the members are
        self.paused = paused  # a JSON list of paused agents, or "*"


class Ahead:
    """What was done for one transaction while it did not hold the lock."""

    def __init__(self) -> None:
        self.queries: dict[Query, None] = {}  # what it is likely to read
        # For each piece of work: its inputs, the reads whose answers it had to guess, and its result.
        self.done: list[tuple[object, list[tuple[Query, list[Row]]], object]] = []


class _Detour(BaseException):
    """Gives up the lock, for `Store.transact` to do slow work. It is no fault, so nothing else may catch it."""

    def __init__(self, inputs: "Callable[[Tx], object]", work: "Callable[[Tx], object]") -> None:
        self.inputs, self.work = inputs, work


class Tx(ABC):
    """One transaction. A reading one sees a single snapshot; a writing one holds the project's lock."""

    engine: str  # "sqlite" or "postgres"
    durable = False  # whether its commit must survive a power cut; a writer may turn this on at any point
    ahead: Ahead | None = None
    may_detour = False
    guessing = False  # it is a `Rehearsal`: nothing that it reads may be remembered
    edition = 0  # it changes when the store may have been replaced, and what was remembered of it is void

    def __init__(self, identity: Identity, head: Head, now: int) -> None:
        self.project, self.hash_key = identity
        self.head, self._began_at = head, head.seq
        self.now = now  # the store's clock, read once
        self.committed: list[Callable[[], object]] = []  # called after a commit, outside the lock
        # What a caller may remember only for as long as this transaction.
        self.scratch: dict[object, Any] = {}

    def one(self, sql: str, params: Sequence[Any] = ()) -> Row | None:
        return next(iter(self.all(sql, params)), None)

    @abstractmethod
    def all(self, sql: str, params: Sequence[Any] = ()) -> list[Row]: ...

    @abstractmethod
    def stream(self, sql: str, params: Sequence[Any] = ()) -> Iterator[Row]:
        """Rows one at a time, in constant memory."""

    @abstractmethod
    def run(self, sql: str, params: Sequence[Any] = ()) -> None:
        """Execute a statement. It may be sent, and fail, as late as the next read or the commit."""

    @abstractmethod
    def changed(self, sql: str, params: Sequence[Any] = ()) -> int:
        """Execute a statement now, and return how many rows it changed."""

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def hold(self, name: str, payload: bytes, *, durable: bool = False) -> None:
        """Keep a payload apart from the tables, where it can really be erased. The name is one of our ids."""

    @abstractmethod
    def held(self, name: str) -> bytes | None: ...

    @abstractmethod
    def release(self, name: str) -> None:
        """Erase a held payload, if this transaction commits."""

    @abstractmethod
    def held_names(self) -> list[str]: ...

    @abstractmethod
    def notify(self) -> None:
        """Wake `Store.pause` in every process once this transaction commits."""

    def value(self, sql: str, params: Sequence[Any] = ()) -> Any:
        """The column called `value` of the first row, or None."""
        row = self.one(sql, params)
        return None if row is None else row["value"]

    def save_head(self) -> None:
        """An engine calls it before the commit, once however many events were appended."""
        if (head := self.head).seq != self._began_at:
            sql = "UPDATE projects SET seq = ?, hash = ?, roster_seq = ? WHERE project = ?"
            self.run(sql, (head.seq, head.hash, head.roster_seq, self.project))

    def will_write(self) -> None:
        """End a rehearsal here, before the work that goes into a write."""
        return

    def fetch(self, queries: Iterable[Query]) -> None:
        """Read these at once, where that spares round trips."""
        return

    def foresee(self, sql: str, params: Sequence[Any], rows: list[Row]) -> None:
        """Tell later rehearsals what a read gives after this transaction."""
        return

    def unlocked(self, inputs: "Callable[[Tx], object]", work: "Callable[[Tx], T]", *, slow: bool) -> T:
        """The result of work that only reads, taken from the rehearsal if that guessed right. Otherwise, if the
        work is `slow`, `Store.transact` gives up the lock for it.

        `inputs` gives all that the work depends on. A result is used only while those are what they were.
        """
        if self.ahead and self.ahead.done:
            wanted = inputs(self)
            for given, guesses, result in self.ahead.done:
                if given == wanted and all(self.all(*query) == rows for query, rows in guesses):
                    return cast(T, result)
        if slow and self.may_detour:
            raise _Detour(inputs, work)
        return work(self)


class Store(ABC):
    """One project's data. Safe across threads and forks. Every failure is a `StoreError`."""

    shared: bool  # whether other machines use it too, so that an OS lock cannot show who is alive

    @abstractmethod
    def read(self) -> AbstractContextManager[Tx]:
        """A snapshot. It creates nothing: a store that does not exist yet reads as an empty one."""

    @abstractmethod
    def write(self, *, durable: bool = True) -> AbstractContextManager[Tx]:
        """Lock the project's head. Without `durable`, the commit survives a kill but not a power cut."""

    def write_for(self, ahead: Ahead, *, durable: bool) -> AbstractContextManager[Tx]:
        """`write`, fetching with the lock what a rehearsal has asked for."""
        return self.write(durable=durable)

    def rehearse(self, act: Callable[[Tx], object]) -> Ahead:
        """Do ahead what can be done of `act` without the lock, where holding it takes round trips."""
        return Ahead()

    def transact(self, act: Callable[[Tx], T], *, durable: bool = True, rehearse: bool = False) -> T:
        """Run `act` in a writing transaction, which rolls back and starts over for each slow `Tx.unlocked`.

        With `rehearse`, it may first be run on guesses up to its first write, and must have no effect until then.
        """
        ahead, detours = self.rehearse(act) if rehearse else Ahead(), 0
        while True:
            try:
                with self.write_for(ahead, durable=durable) as tx:
                    tx.ahead, tx.may_detour = ahead, detours < _MAX_DETOURS
                    return act(tx)
            except _Detour as detour:
                detours += 1
                with self.read() as tx:
                    ahead.done.append((detour.inputs(tx), [], detour.work(tx)))

    def try_writing(self) -> None:
        """Raise what recording a call would, and leave nothing behind: not even a store that is still to be made."""
        with self.write() as tx:
            tx.run("UPDATE projects SET seq = seq WHERE project = ?", (tx.project,))
            tx.hold(name := short_id("op"), bytes(TRIAL_BYTES), durable=True)
            tx.release(name)

    @abstractmethod
    def pause(self) -> None:
        """Sleep until a writer has notified since the last pause, or for about a second. One thread calls it."""

    @abstractmethod
    def close(self) -> None: ...

    def size(self) -> int | None:
        """The bytes that it takes on disk. None where projects share them."""
        return None

    def compact(self) -> None:
        """Give free space back, unless the engine sees to that."""
        return

    def leave(self) -> None:
        """Do only as much of `close` as a process must that is about to end by `os._exit`."""
        self.close()


_MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")


def migrations(engine: str) -> list[tuple[int, str]]:
    """The numbered files for an engine, in order: `0001_name.sql` serves both, `0001_name.ENGINE.sql` one."""
    names = (name for name in os.listdir(_MIGRATIONS) if name.split(".")[1:] in (["sql"], [engine, "sql"]))
    return sorted((int(name[:4]), os.path.join(_MIGRATIONS, name)) for name in names)


def too_new(found: int, known: int) -> StoreError:
    return StoreError(
        "STORE_TOO_NEW",
        f"The store has format {found}, from a newer Stayhand; this one knows up to {known}. "
        "It was left untouched. Upgrade Stayhand.",
    )
