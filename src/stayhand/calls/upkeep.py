"""What keeps the store true when processes die: sweeps, writes still owed, and heartbeats."""

from __future__ import annotations

import _thread
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from stayhand.calls.receipts import Receipts
from stayhand.core.config import Config
from stayhand.core.errors import ConfigError, StayhandError, StoreError
from stayhand.inbox import waiters
from stayhand.inbox.presence import HEARTBEAT_SECONDS, Presence
from stayhand.provenance import tracer
from stayhand.record.actors import Actor
from stayhand.store.base import Tx

if TYPE_CHECKING:
    from threading import Thread

_SWEEP_EVERY_MS = 60_000
_swept: dict[str, int] = {}


def sweep_now_and_then(
    tx: Tx, receipts: Receipts, actor: Actor, presence: Presence, config: Callable[[], Config]
) -> None:
    """A process sweeps when it opens its first run, and then at most once a minute."""
    if abs(tx.now - _swept.get(tx.project, 0)) >= _SWEEP_EVERY_MS:
        from stayhand.calls import caps

        _swept[tx.project] = tx.now
        receipts.abandon_unattended(tx, actor)
        waiters.sweep(tx, presence)
        caps.sweep(tx)
        erase_strays(tx)
        if tx.one("SELECT 1 FROM summaries WHERE project = ? LIMIT 1", (tx.project,)):
            from stayhand.calls import summaries

            with suppress(ConfigError):
                summaries.erase_old(tx, config())
    tracer.prune(tx)


def erase_strays(tx: Tx) -> None:
    """Erase payloads that a crash left behind. The transaction must be a writing one, so none is half made."""
    needed = {
        row["id"]
        for sql in (
            "SELECT id FROM requests WHERE project = ? AND state = 'open'",
            "SELECT id FROM operations WHERE project = ? AND watch IS NOT NULL AND watch = 'open'",
            "SELECT id FROM grants WHERE project = ?",
        )
        for row in tx.all(sql, (tx.project,))
    }
    for name in tx.held_names():
        if name.startswith(("req_", "op", "grt_")) and name not in needed:
            tx.release(name)


class StillDeferredError(StoreError):
    """The store is still out of reach, so nothing new was tried."""


class DeferredWrites:
    """Writes that the store could not take when they were due, such as a receipt. They go first next time."""

    def __init__(self) -> None:
        self._writes: list[Callable[[], object]] = []
        self._flushing: dict[int, _thread.LockType] = {}  # by process, as a fork may find it taken

    def add(self, write: Callable[[], object]) -> None:
        self._writes.append(write)

    def flush(self) -> None:
        if not self._writes:
            return
        with self._flushing.setdefault(os.getpid(), _thread.allocate_lock()):
            while self._writes:
                try:
                    self._writes[0]()
                except StoreError as error:
                    raise StillDeferredError(error.code, error.message) from None
                del self._writes[0]


class Heartbeats:
    """Sends heartbeats for this process's running operations, from a thread that lives while there are any."""

    def __init__(self, beat: Callable[[str, list[str]], object]) -> None:
        self._beat = beat
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = _thread.allocate_lock()
        self._ops: set[str] = set()
        self._thread: Thread | None = None

    def add(self, owner: str, op: str) -> None:
        if self._pid != os.getpid():
            self._reset()
        with self._lock:
            self._ops.add(op)
            if not (self._thread and self._thread.is_alive()):
                import threading

                self._thread = threading.Thread(
                    target=self._run, args=(owner,), name="stayhand-heartbeats", daemon=True
                )
                self._thread.start()

    def discard(self, op: str) -> None:
        self._ops.discard(op)

    def _run(self, owner: str) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            with self._lock:
                if not (ops := list(self._ops)):
                    self._thread = None
                    return
            with suppress(StayhandError):
                self._beat(owner, ops)
