"""Many callers' transactions in one turn, with one lock and one commit, as `serve` needs for a fleet."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from stayhand.core.errors import StoreError
from stayhand.store.base import Ahead, Store, Tx

T = TypeVar("T")

MAX_SHARING = 32  # more would keep the first caller, and other processes, waiting for too long
_THREADS_ALONE = 4


class _ActFailedError(Exception):
    pass


class _Job(NamedTuple):
    act: Callable[[Tx], object]
    durable: bool
    rehearse: bool
    result: Future[Any]


class SharedTurns:
    """Runs all the acts that are waiting, in order, in one transaction of a store.

    Nobody hears a result before the commit. An act that raises, or has slow work, leaves the turn and runs alone.
    One thread does all the rest: more would only contend for the interpreter.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._waiting: deque[_Job] = deque()
        self._writer = ThreadPoolExecutor(1, "stayhand-turns")
        self._apart = ThreadPoolExecutor(_THREADS_ALONE, "stayhand-alone")

    def submit(self, act: Callable[[Tx], T], *, durable: bool = True, rehearse: bool = False) -> Future[T]:
        """`Store.transact`, without the wait. It cannot be cancelled."""
        job = _Job(act, durable, rehearse, Future())
        job.result.set_running_or_notify_cancel()
        self._waiting.append(job)
        self._writer.submit(self._take_turn)
        return job.result

    def _take_turn(self) -> None:
        jobs: list[tuple[_Job, Ahead]] = []
        while self._waiting and len(jobs) < MAX_SHARING:
            job = self._waiting.popleft()
            jobs.append((job, self.store.rehearse(job.act) if job.rehearse else Ahead()))
        alone: list[_Job] = []
        while jobs:
            results: list[object] = []
            committed: list[bool] = []
            try:
                self._share(jobs, results, committed)
            except _ActFailedError:
                alone.append(jobs.pop(len(results))[0])
                continue
            except BaseException as error:
                if committed or isinstance(error, StoreError):
                    for job, _ in jobs:
                        job.result.set_exception(error)
                else:  # a late write failed, and does not say whose it was
                    alone += (job for job, _ in jobs)
            else:
                for (job, _), result in zip(jobs, results, strict=True):
                    job.result.set_result(result)
            break
        for job in alone:  # only now, so that none overtakes those who came before it
            self._apart.submit(self._run_alone, job)

    def _share(self, jobs: list[tuple[_Job, Ahead]], results: list[object], committed: list[bool]) -> None:
        with self.store.write_for(jobs[0][1], durable=any(job.durable for job, _ in jobs)) as tx:
            tx.committed.append(lambda: committed.append(True))
            for job, ahead in jobs:
                tx.ahead, tx.may_detour = ahead, True
                tx.fetch(ahead.queries)
                try:
                    results.append(job.act(tx))
                except BaseException:
                    raise _ActFailedError from None

    def _run_alone(self, job: _Job) -> None:
        try:
            job.result.set_result(self.store.transact(job.act, durable=job.durable, rehearse=job.rehearse))
        except BaseException as error:
            job.result.set_exception(error)

    def close(self) -> None:
        self._writer.shutdown()
        self._apart.shutdown()
