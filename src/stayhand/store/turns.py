"""Many callers' transactions in one turn, with one lock and one commit, as `serve` needs for a fleet."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar, cast

from stayhand.core.errors import StoreError
from stayhand.store.base import Ahead, Store, Tx

T = TypeVar("T")

MAX_SHARING = 32  # more would keep the first caller, and other processes, waiting for too long
_ALONE = object()


class _ActFailedError(Exception):
    pass


class _Job(NamedTuple):
    act: Callable[[Tx], object]
    durable: bool
    ahead: Ahead
    result: Future[object]


class SharedTurns(Store):
    """A store whose `transact` runs all the acts that are waiting, in order, in one transaction.

    Nobody hears a result before the commit. An act that raises, or has slow work, leaves the turn and runs alone.
    """

    def __init__(self, store: Store) -> None:
        self.shared, self._store = store.shared, store
        self._waiting: deque[_Job] = deque()
        self._writer = ThreadPoolExecutor(1, "stayhand-turns")

    def transact(self, act: Callable[[Tx], T], *, durable: bool = True, rehearse: bool = False) -> T:
        job = _Job(act, durable, self._store.rehearse(act) if rehearse else Ahead(), Future())
        self._waiting.append(job)
        self._writer.submit(self._take_turn)
        if (result := job.result.result()) is _ALONE:
            return self._store.transact(act, durable=durable, rehearse=rehearse)
        return cast(T, result)

    def _take_turn(self) -> None:
        jobs = [self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_SHARING))]
        alone: list[_Job] = []
        while jobs:
            results: list[object] = []
            committed: list[bool] = []
            try:
                self._share(jobs, results, committed)
            except _ActFailedError:
                alone.append(jobs.pop(len(results)))
                continue
            except BaseException as error:
                if committed or isinstance(error, StoreError):
                    for job in jobs:
                        job.result.set_exception(error)
                else:  # a late write failed, and does not say whose it was
                    alone += jobs
            else:
                for job, result in zip(jobs, results, strict=True):
                    job.result.set_result(result)
            break
        for job in alone:  # only now, so that none overtakes those who came before it
            job.result.set_result(_ALONE)

    def _share(self, jobs: list[_Job], results: list[object], committed: list[bool]) -> None:
        with self._store.write_for(jobs[0].ahead, durable=any(job.durable for job in jobs)) as tx:
            tx.committed.append(lambda: committed.append(True))
            for job in jobs:
                tx.ahead, tx.may_detour = job.ahead, True
                tx.fetch(job.ahead.queries)
                try:
                    results.append(job.act(tx))
                except BaseException:
                    raise _ActFailedError from None

    def read(self) -> AbstractContextManager[Tx]:
        return self._store.read()

    def write(self, *, durable: bool = True) -> AbstractContextManager[Tx]:
        return self._store.write(durable=durable)

    def pause(self) -> None:
        self._store.pause()

    def close(self) -> None:
        """The store itself is its project's to close."""
        self._writer.shutdown()
