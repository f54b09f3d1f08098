"""Keeping SQLite out of a fork.

A child inherits whatever mutex another thread held inside SQLite, and believes that it has its parent's file locks.
So a fork waits until no other thread is in a transaction, and every store closes its connections first.
"""

from __future__ import annotations

import _thread
import os
import time
from _weakrefset import WeakSet
from contextlib import suppress

from stayhand.store.base import Store

WAIT_SECONDS = 10  # a reader may be idle for any time, as in a loop over an export

stores: WeakSet[Store] = WeakSet()
_threads: dict[object, int] = {}  # for each use of SQLite that is under way
_forking = _thread.RLock()


def enter(use: object) -> None:
    """Hold forks back until `leave` is called with the same object."""
    thread = _thread.get_ident()
    if thread in list(_threads.values()):  # a fork would be waiting for this very thread
        _threads[use] = thread
        return
    with _forking:
        _threads[use] = thread


def leave(use: object) -> None:
    _threads.pop(use, None)


def _before() -> None:
    _forking.acquire()
    deadline = time.monotonic() + WAIT_SECONDS
    while set(_threads.values()) - {_thread.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.001)
    for store in list(stores):
        store.close()


def _in_parent() -> None:
    with suppress(RuntimeError):  # an interrupt came before it was taken
        _forking.release()


def _in_child() -> None:
    _threads.clear()
    _in_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
