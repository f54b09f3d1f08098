"""One transaction around a whole request, so that checking the caller, acting and noting the reply are one step."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar

from stayhand.core.errors import ForbiddenError, StayhandError
from stayhand.core.text import visible
from stayhand.inbox import waiters
from stayhand.record import runs
from stayhand.recovery import operations
from stayhand.store.base import Store, Tx
from stayhand.store.turns import SharedTurns

T = TypeVar("T")
KEEP_REPLIES_MS = 86_400_000


class _WritesAfterAllError(Exception):
    pass


class JoinedStore(Store):
    """A store whose every transaction is the one that is already open."""

    def __init__(self, store: Store, tx: Tx, writing: bool) -> None:
        self.shared, self.tx = store.shared, tx
        self._store, self._writing = store, writing
        self.failure: BaseException | None = None  # what would have rolled a transaction of its own back

    def read(self) -> AbstractContextManager[Tx]:
        return self._join()

    def write(self, *, durable: bool = True) -> AbstractContextManager[Tx]:
        if not self._writing:
            raise _WritesAfterAllError
        return self._join()

    def transact(self, act: Callable[[Tx], T], *, durable: bool = True, rehearse: bool = False) -> T:
        with self.write() as tx:  # only the one who opened it can start it over
            return act(tx)

    @contextmanager
    def _join(self) -> Iterator[Tx]:
        try:
            yield self.tx
        except BaseException as error:
            self.failure = error
            raise

    def pause(self) -> None:
        self._store.pause()

    def close(self) -> None:
        """The transaction is `run`'s to end."""


def run(store: Store, act: Callable[[JoinedStore], T]) -> T:
    """Run `act` in one reading transaction, which starts over with the lock if `act` turns out to write."""
    try:
        with store.read() as tx:
            result = _attempt(store, act, False, tx)
    except _WritesAfterAllError:
        result = store.transact(partial(_attempt, store, act, True))
    return _unwrap(result)


async def share(turns: SharedTurns, act: Callable[[JoinedStore], T], *, durable: bool, rehearse: bool) -> T:
    """Run `act` in a writing transaction with whatever else is waiting."""
    attempt = partial(_attempt, turns.store, act, True)
    return _unwrap(await asyncio.wrap_future(turns.submit(attempt, durable=durable, rehearse=rehearse)))


def _attempt(store: Store, act: Callable[[JoinedStore], T], writing: bool, tx: Tx) -> T | StayhandError:
    joined = JoinedStore(store, tx, writing)
    try:
        result = act(joined)
    except StayhandError as error:
        if joined.failure:
            raise
        return error  # it came after the work, which stands
    else:
        if joined.failure:
            raise joined.failure
        return result
    finally:
        joined.failure = None  # each rehearsal ends in one, whose frames would wait for the collector


def _unwrap(result: T | StayhandError) -> T:
    if isinstance(result, StayhandError):
        raise result
    return result


def earlier_reply(tx: Tx, caller: str, id: str) -> list[Any]:
    """The reply that was saved under this id, in a list, or else an empty list."""
    sql = "SELECT reply FROM replies WHERE project = ? AND caller = ? AND id = ?"
    return [json.loads(row["reply"]) for row in tx.all(sql, (tx.project, caller, id))]


def save_reply(tx: Tx, caller: str, id: str, reply: object) -> None:
    tx.run("DELETE FROM replies WHERE project = ? AND at < ?", (tx.project, tx.now - KEEP_REPLIES_MS))
    tx.run(
        "INSERT INTO replies (project, caller, id, at, reply) VALUES (?, ?, ?, ?, ?)",
        (tx.project, caller, id, tx.now, json.dumps(reply)),
    )


def owner_of(agent: str) -> str:
    """What a remote agent's operations and waiters are kept under. No lock has this name, so heartbeats count."""
    return f"remote:{agent}"


def require_own_run(tx: Tx, agent: str, run: str) -> None:
    """Adding a trusted prompt to another agent's run, or reading its origins, would be acting as that agent."""
    if (row := runs.find(tx, run)) and row["agent"] != agent:
        raise _not_yours("run", run)


def require_own_operation(tx: Tx, agent: str, op: str) -> None:
    row, waiter = operations.find(tx, op), waiters.find(tx, op)
    if (row and row["agent"] != agent) or (waiter and waiter["owner"] != owner_of(agent)):
        raise _not_yours("operation", op)


def _not_yours(what: str, id: str) -> ForbiddenError:
    return ForbiddenError("NOT_YOURS", f"The {what} {visible(id)} is another agent's. Use an id of your own.")
